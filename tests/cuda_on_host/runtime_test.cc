// Contexts, the order of streams and the life of arrays, as far as the calls to CUDA show them.

#include <gmock/gmock.h>

#include "cuda_on_host/compare.h"
#include "cuda_on_host/recording_runtime.h"
#include "runtime/stream_order.h"

namespace foveal::test {
namespace {

using runtime::StreamOrder;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr Device kSecondGpu{DeviceType::kCuda, 1};

void* stream(std::intptr_t number) { return reinterpret_cast<void*>(number); }

class Runtime : public ::testing::Test {
 protected:
  void SetUp() override { recording = {}; }
  void TearDown() override {
    cuda::is_capturing_graph = recording.is_busy = false;
    runtime::release_finished_arrays();
    EXPECT_EQ(recording.live_events, 0);
  }

  // Makes a call that keeps an array, and returns a watch on the array's owner.
  static std::weak_ptr<int> call_with_array(bool is_written, Device device = kGpu) {
    const auto owner = std::make_shared<int>();
    StreamOrder({device, stream(7)}).keep(owner, is_written);
    return owner;
  }
};

TEST_F(Runtime, ACallOnOneCardMakesNoContextOnAnother) {
  for (int call = 0; call < 2; ++call) {
    const Tensor x = Tensor::uninitialized({4, 6}, DType::kUInt8, kSecondGpu);
    contiguous(x.permute({1, 0}));
    call_with_array(false, kSecondGpu);
    EXPECT_EQ(recording.current_context, -1);
  }
  EXPECT_THAT(recording.contexts, ElementsAre(1));
  EXPECT_EQ(recording.current_context, -1);
}

TEST_F(Runtime, AnArrayIsReleasedWithoutAContextOnAnotherCard) {
  recording.is_busy = true;
  const std::weak_ptr<int> array = call_with_array(false, kSecondGpu);
  recording.is_busy = false;
  recording.chosen_device = 0;  // As on a new thread.
  runtime::release_finished_arrays();
  EXPECT_TRUE(array.expired());
  EXPECT_THAT(recording.contexts, ElementsAre(1));
}

TEST_F(Runtime, TheThreadKeepsItsContext) {
  recording.current_context = 2;
  {
    const cuda::Stream on_second("test", {kSecondGpu});
    EXPECT_EQ(recording.current_context, 1);
  }
  EXPECT_EQ(recording.current_context, 2);
}

TEST_F(Runtime, AnotherStreamIsOrderedBeforeAndAfterTheWork) {
  {
    StreamOrder order({kGpu, stream(7)});
    for (const int number : {7, 8, 8}) order.join(stream(number));
    EXPECT_THAT(recording.log, ElementsAre("stream 7 waits for stream 8"));
    recording.log.clear();
  }
  EXPECT_THAT(recording.log, ElementsAre("stream 8 waits for stream 7"));
}

TEST_F(Runtime, AnInputLivesUntilTheWorkIsDone) {
  recording.is_busy = true;
  const std::weak_ptr<int> first = call_with_array(false);
  const std::weak_ptr<int> second = call_with_array(false);
  EXPECT_FALSE(first.expired() || second.expired());
  recording.is_busy = false;
  const std::weak_ptr<int> third = call_with_array(false);
  EXPECT_TRUE(first.expired() && second.expired() && third.expired());
  EXPECT_THAT(recording.log, IsEmpty());
}

TEST_F(Runtime, TheCallWaitsForAWriteThatNoStreamCanBeToldOf) {
  recording.is_busy = true;
  EXPECT_TRUE(call_with_array(true).expired());
  EXPECT_THAT(recording.log, ElementsAre("the host waits for stream 7"));
}

TEST_F(Runtime, ACaptureNeitherWaitsNorQueries) {
  recording.is_busy = true;
  const std::weak_ptr<int> earlier = call_with_array(false);
  cuda::is_capturing_graph = true;
  call_with_array(true);
  EXPECT_FALSE(earlier.expired());
  EXPECT_THAT(recording.log, IsEmpty());
}

TEST_F(Runtime, ManagedMemoryFindsItsCardWithoutAContext) {
  const int memory = 0;
  recording.managed_memory[&memory] = 1;
  EXPECT_EQ(runtime::device_of_managed_memory(&memory), kSecondGpu);
  EXPECT_EQ(runtime::device_of_managed_memory(nullptr), kGpu);  // An empty array's.
  EXPECT_THAT(recording.contexts, IsEmpty());
}

}  // namespace
}  // namespace foveal::test
