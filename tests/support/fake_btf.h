#pragma once

struct btf;

namespace sonde::host {

// The caller frees them, the module's first.
btf* make_fake_kernel_btf();
btf* make_fake_module_btf(btf* kernel);

}  // namespace sonde::host
