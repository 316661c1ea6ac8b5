#pragma once

namespace assay {

// The first line of main() in every program that probes. NVML is asked in a second copy of the program; in that copy
// this call does the asking and exits.
void ServeNvmlIfAsked(int argc, char** argv);

}  // namespace assay
