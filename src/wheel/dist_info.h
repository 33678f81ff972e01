// The .dist-info folder of an open wheel. Failures throw a usage error.
#pragma once

#include <string>
#include <string_view>

#include "base/value.h"
#include "io/zip_reader.h"
#include "wheel/name.h"

namespace gpuwheel::wheel {

// The one such folder at the top, such as `saxpy-1.0.dist-info`.
std::string find_dist_info(const ZipReader& zip);
// `file` is METADATA, WHEEL or RECORD.
std::string read_dist_info(ZipReader& zip, std::string_view file);
// What gpuwheel noted of the build; null for a wheel that it did not make.
Value read_build_record(ZipReader& zip);
// As WheelName::of(), but the error gives the valid name, if the wheel's own metadata tells it.
WheelName name_of_file(const Path& wheel);
// Whether the file's name has another version than METADATA or the .dist-info folder.
bool version_was_renamed(ZipReader& zip, const WheelName& name);
// Where an installer puts a member, below site-packages; empty for scripts and data, which go elsewhere.
std::string installed_name(std::string_view member);
// RECORD and its signatures, which RECORD cannot hash.
bool is_record_or_signature(std::string_view member, std::string_view dist_info);

}  // namespace gpuwheel::wheel
