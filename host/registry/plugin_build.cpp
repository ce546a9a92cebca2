#include "registry/plugin_build.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <boost/algorithm/string/trim.hpp>
#include <reproc++/run.hpp>
#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace skelbench {
namespace {

/// Lists the libraries that the dynamic linker resolves for `file`, like ldd.
std::vector<LinkedLibrary> list_dependencies(const fs::path& file) {
  Dl_info linker{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as an integer
  ::dladdr(reinterpret_cast<void*>(::getauxval(AT_BASE)), &linker);
  reproc::options options;
  options.env.extra = std::map<std::string, std::string>{{"LD_TRACE_LOADED_OBJECTS", "1"}};
  options.redirect.err.type = reproc::redirect::pipe;
  std::string output, errors;
  const auto [status, error] =
      reproc::run(std::vector<std::string>{linker.dli_fname, file}, options,
                  reproc::sink::string(output), reproc::sink::string(errors));
  if (error || status != 0) {
    throw InputError("the libraries that it links cannot be listed: {}; build it again",
                     error ? error.message() : boost::trim_copy(errors));
  }
  std::vector<LinkedLibrary> libraries;
  for (const std::string& line : split(output, '\n')) {
    // "NAME => FILE (ADDRESS)", "FILE (ADDRESS)" or "NAME => not found". A missing library is
    // reported when the plugin is probed.
    const std::string entry = boost::trim_copy(line.substr(0, line.rfind(" (0x")));
    const size_t arrow = entry.find(" => ");
    const std::string path = arrow == std::string::npos ? entry : entry.substr(arrow + 4);
    if (path.contains('/')) libraries.push_back({entry.substr(0, arrow), fs::absolute(path)});
  }
  return libraries;
}

/// Returns whether the library is a dependency of the worker, a part of glibc, or the GPU driver.
bool is_provided_by_host(const LinkedLibrary& library) {
  static const std::set<std::string> names = [] {
    std::set<std::string> result{"libcuda.so.1",   "libdl.so.2", "libmvec.so.1", "libpthread.so.0",
                                 "libresolv.so.2", "librt.so.1", "libutil.so.1"};
    for (const LinkedLibrary& dependency :
         list_dependencies(get_install_directory() / "libexec" / "skelbench-worker"))
      result.insert(dependency.name);
    return result;
  }();
  return names.contains(library.name) || library.name.contains("ld-linux");
}

std::string compute_build_hash(const PluginBuild& build) {
  std::string hash = hash_file(build.file);
  for (const LinkedLibrary& library : build.libraries)
    hash = compute_digest(hash.append(library.hash));
  return hash;
}

}  // namespace

bool is_builtin_plugin(const fs::path& file) {
  return file.parent_path().native().ends_with("/lib/skelbench/plugins");
}

PluginBuild identify_build(const fs::path& file) {
  PluginBuild build{file};
  if (!is_builtin_plugin(file)) build.libraries = list_dependencies(file);
  std::erase_if(build.libraries, is_provided_by_host);
  for (LinkedLibrary& library : build.libraries) library.hash = hash_file(library.file);
  build.hash = compute_build_hash(build);
  return build;
}

void verify_build(const PluginBuild& build) {
  const auto verify = [](const std::string& file, bool is_unchanged) {
    if (!is_unchanged)
      throw std::runtime_error(file + " changed after the grid was planned; run the grid again");
  };
  for (const LinkedLibrary& library : build.libraries)
    verify(library.file, hash_file(library.file) == library.hash);
  verify(build.file, compute_build_hash(build) == build.hash);
}

}  // namespace skelbench
