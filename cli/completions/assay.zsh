#compdef assay
local -a choices
choices=(${(f)"$(assay __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (($#choices)); then compadd -a choices; else _files; fi
