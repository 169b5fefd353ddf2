// In the static sonde-run, the libraries that are otherwise loaded on first use are linked in. The linker
// sends calls of dlopen() and its kin here.

#include <microhttpd.h>
#include <nss.h>
#ifdef __x86_64__
#include <capstone/capstone.h>
#endif

#include <map>
#include <string_view>

namespace {

#define FUNCTION(name) {#name, reinterpret_cast<void*>(&(name))}

const std::map<std::string_view, void*>& functions() {
  static const std::map<std::string_view, void*> kAll{
#ifdef __x86_64__
      FUNCTION(cs_open),
      FUNCTION(cs_malloc),
      FUNCTION(cs_disasm_iter),
      FUNCTION(cs_free),
      FUNCTION(cs_close),
#endif
      FUNCTION(MHD_start_daemon),
      FUNCTION(MHD_stop_daemon),
      FUNCTION(MHD_get_daemon_info),
      FUNCTION(MHD_get_connection_info),
      FUNCTION(MHD_get_timeout),
      FUNCTION(MHD_run),
      FUNCTION(MHD_create_response_from_buffer),
      FUNCTION(MHD_add_response_header),
      FUNCTION(MHD_queue_response),
      FUNCTION(MHD_destroy_response)};
  return kAll;
}

// Any other source of names is a module of the machine's own C library, which would not fit this one.
[[gnu::constructor]] void use_built_in_name_services() {
  __nss_configure_lookup("passwd", "files");
  __nss_configure_lookup("hosts", "files dns");
}

}  // namespace

extern "C" {

void* __wrap_dlopen(const char* file, int /*flags*/) {
  static char handle;
  const std::string_view name = file != nullptr ? file : "";
  return name.starts_with("libcapstone.") || name.starts_with("libmicrohttpd.") ? &handle : nullptr;
}

void* __wrap_dlsym(void* /*handle*/, const char* name) {
  const auto found = functions().find(name);
  return found != functions().end() ? found->second : nullptr;
}

const char* __wrap_dlerror() { return "this sonde-run is static, and loads no libraries"; }

// Stands in for the parts of libraries that sonde has no use for: see CMakeLists.txt.
int sonde_left_out() { return 0; }
}
