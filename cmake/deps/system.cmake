# HTTP and hashing come from each system's own libraries, so that its certificates and proxies apply.
if(WIN32)
  target_link_libraries(gpuwheel_core PRIVATE advapi32 bcrypt psapi shell32 winhttp)
else()
  gpuwheel_system_dependency(CURL TARGET CURL::libcurl DEBIAN libcurl4-openssl-dev)
  gpuwheel_system_dependency(OpenSSL COMPONENTS Crypto TARGET OpenSSL::Crypto DEBIAN libssl-dev)
  find_package(Threads REQUIRED)
  target_link_libraries(gpuwheel_core PRIVATE Threads::Threads)
endif()
