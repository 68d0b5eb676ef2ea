#include "detection/block_reader.h"
#include "ops/roi_align/few_samples.h"
#include "ops/roi_align/kernels.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "roi_align";

template <class T>
void align(const RoiAlignPlan& plan, const Context& context) {
  AlignGeometry<T> geometry(kName, plan.input, plan.boxes, plan.output, plan.sampling, context);
  const ReadSchedule schedule(kName, plan.input, geometry.regions(), context);
  if (schedule.revisits_rois()) geometry.tabulate();
  const AlignKernel<T> average = average_kernel<T>(schedule.dtype(), schedule.block_width());
  const Planes output(plan.output, context);

  schedule.run([&](TaskQueue& queue) {
    BlockReader reader(schedule, queue);
    typename AlignGeometry<T>::Cursor cursor(geometry);
    const Tile tile(output, schedule.lanes(), kDType<T>, context);
    while (const auto block = reader.next()) {
      const RoiTaps<T>& taps = cursor.taps(block->roi);
      if (taps.y.bins.size() < output.height() || taps.x.bins.size() < output.width()) tile.clear();
      average(taps, block->window, tile.table<T>(block->channels),
              {tile.address(block->roi, block->channels), block->upcoming});
      tile.store(block->roi, block->channels);
    }
  });
}

}  // namespace

void roi_align_cpu(const RoiAlignPlan& plan, const Context& context) {
  if (suits_few_samples(plan)) return align_few_samples(kName, plan, context);
  visit_real(plan.input.dtype(), [&]<class T>() { align<T>(plan, context); });
}

}  // namespace foveal
