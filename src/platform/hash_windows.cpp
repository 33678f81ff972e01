#include "platform/win32.h"
// After windows.h.
#include <bcrypt.h>

#include <array>

#include "base/error.h"
#include "platform/hash.h"

namespace gpuwheel {
namespace {

BCRYPT_ALG_HANDLE open_provider(const wchar_t* name) {
  BCRYPT_ALG_HANDLE provider = nullptr;
  BCryptOpenAlgorithmProvider(&provider, name, nullptr, 0);
  return provider;
}

}  // namespace

struct Hasher::State {
  std::unique_ptr<void, decltype(&BCryptDestroyHash)> hash{nullptr, BCryptDestroyHash};
  ULONG size = 0;
};

Hasher::Hasher(Algorithm algorithm) : state_(std::make_unique<State>()) {
  static const std::array providers{
      open_provider(BCRYPT_SHA256_ALGORITHM), open_provider(BCRYPT_SHA384_ALGORITHM),
      open_provider(BCRYPT_SHA512_ALGORITHM), open_provider(BCRYPT_MD5_ALGORITHM)};
  constexpr std::array<ULONG, 4> sizes{32, 48, 64, 16};
  const auto index = static_cast<std::size_t>(algorithm);
  BCRYPT_HASH_HANDLE hash = nullptr;
  if (BCryptCreateHash(providers[index], &hash, nullptr, 0, nullptr, 0, 0) < 0)
    throw Error("cannot compute a hash", "Windows does not offer the algorithm");
  state_->hash.reset(hash);
  state_->size = sizes[index];
}

Hasher::Hasher(Hasher&&) noexcept = default;
Hasher& Hasher::operator=(Hasher&&) noexcept = default;
Hasher::~Hasher() = default;

Hasher& Hasher::update(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, 1U << 30);
    BCryptHashData(state_->hash.get(), reinterpret_cast<UCHAR*>(const_cast<char*>(piece.data())),
                   static_cast<ULONG>(piece.size()), 0);
    bytes.remove_prefix(piece.size());
  }
  return *this;
}

std::string Hasher::finish() {
  std::string digest(state_->size, '\0');
  BCryptFinishHash(state_->hash.get(), reinterpret_cast<UCHAR*>(digest.data()), state_->size, 0);
  return digest;
}

}  // namespace gpuwheel
