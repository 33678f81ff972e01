# HTTP and hashing come from each system's own libraries, so that its certificates and proxies apply.
if(WIN32)
  target_link_libraries(gpuwheel_core PRIVATE advapi32 bcrypt psapi shell32 winhttp)
else()
  find_package(CURL REQUIRED)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  find_package(Threads REQUIRED)
  target_link_libraries(gpuwheel_core PRIVATE CURL::libcurl OpenSSL::Crypto Threads::Threads)
endif()
