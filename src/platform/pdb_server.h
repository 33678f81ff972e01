// Visual C++'s tools write debug information through a server, mspdbsrv, which outlives them and holds the
// working folder of the tool that started it.
#pragma once

#include <string_view>

namespace gpuwheel {

// Names the server to use. A Child ends the server with itself only if its Command chose this name.
inline constexpr std::string_view pdb_server_variable = "_MSPDBSRV_ENDPOINT_";

}  // namespace gpuwheel
