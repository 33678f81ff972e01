#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace gpuwheel {

class Hasher {
 public:
  enum class Algorithm { sha256, sha384, sha512, md5 };

  explicit Hasher(Algorithm algorithm = Algorithm::sha256);
  Hasher(Hasher&&) noexcept;
  Hasher& operator=(Hasher&&) noexcept;
  ~Hasher();

  Hasher& update(std::string_view bytes);
  // The raw digest. The hasher cannot be used afterwards.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwheel
