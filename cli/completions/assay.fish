function __assay_choices
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    assay __complete $before[2..] "$current" 2>/dev/null
end
complete -c assay -n 'count (__assay_choices) >/dev/null' -f -a '(__assay_choices)'
