#pragma once

// The few things that only CUDA's driver can do without making a context, which costs a second and
// hundreds of megabytes of a card that the program may not be using. Call the runtime first.
namespace foveal::cuda::driver {

// The calling thread's context, which may be null.
void* current_context();
void set_current_context(void* context);

// The card on which memory was allocated, or -1 if the driver does not know the address.
int device_of(const void* memory);

}  // namespace foveal::cuda::driver
