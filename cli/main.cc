#include "cli/command.h"

int main(int argc, char** argv) { return assay::ExitCode(assay::cli::Run({argv + 1, argv + argc})); }
