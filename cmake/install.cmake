# The component "programs" is what the image holds; "extras" is for people.
install(FILES "${PROJECT_BINARY_DIR}/bin/kubectl-assay" TYPE BIN COMPONENT programs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME extras)
install(FILES cli/completions/assay.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME assay)
install(FILES cli/completions/assay.zsh DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions" RENAME _assay)
install(FILES cli/completions/assay.fish DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")
# kubectl completes a plugin's arguments with a program of this name.
install(PROGRAMS cli/completions/kubectl_complete-assay TYPE BIN)
install(DIRECTORY daemonset/chart daemonset/crds daemonset/manifests DESTINATION "${CMAKE_INSTALL_DATADIR}/assay")
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
