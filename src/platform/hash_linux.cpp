#include <openssl/evp.h>

#include <array>

#include "base/error.h"
#include "platform/hash.h"

namespace gpuwheel {

struct Hasher::State {
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

Hasher::Hasher(Algorithm algorithm) : state_(std::make_unique<State>()) {
  constexpr std::array digests{EVP_sha256, EVP_sha384, EVP_sha512, EVP_md5};
  if (EVP_DigestInit_ex(state_->context.get(), digests[static_cast<std::size_t>(algorithm)](), nullptr) != 1)
    throw Error("cannot compute a hash", "OpenSSL does not offer the algorithm");
}

Hasher::Hasher(Hasher&&) noexcept = default;
Hasher& Hasher::operator=(Hasher&&) noexcept = default;
Hasher::~Hasher() = default;

Hasher& Hasher::update(std::string_view bytes) {
  EVP_DigestUpdate(state_->context.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Hasher::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_DigestFinal_ex(state_->context.get(), digest.data(), &size);
  return {digest.begin(), digest.begin() + size};
}

}  // namespace gpuwheel
