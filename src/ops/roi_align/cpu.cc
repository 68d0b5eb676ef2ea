#include "ops/roi_align/few_samples.h"
#include "ops/roi_align/kernels.h"
#include "roi/block_reader.h"

namespace foveal::ops {
namespace {

constexpr std::string_view kName = "roi_align";

template <class T>
void align(const RoiAlignPlan& plan, const Context& context) {
  const roi::RoiList<T> rois(kName, plan.boxes, plan.sampling.spatial_scale, plan.input.size(0),
                             context);
  const FewSamples<T> few(rois, plan.input, plan.output, plan.sampling);
  if (few.suits_align()) return few.align(plan.output, context);

  AlignGeometry<T> geometry(rois, plan.input, plan.output, plan.sampling, context);
  const roi::Planes input(plan.input, context);
  const roi::Planes output(plan.output, context);
  const roi::ReadSchedule schedule(kName, input, output, geometry.footprints(), context);
  if (schedule.revisits_rois()) geometry.tabulate();
  const AlignKernel<T> average = average_kernel<T>(schedule.dtype(), schedule.block_width());

  schedule.run([&](TaskQueue& queue) {
    roi::BlockReader reader(schedule, queue);
    typename AlignGeometry<T>::Cursor cursor(geometry);
    const roi::BinBuffer buffer(output, schedule.lanes(), kDType<T>, context);
    while (const auto block = reader.next()) {
      const RoiTaps<T>& taps = cursor.taps(block->roi);
      if (taps.y.bins.size() < output.height() || taps.x.bins.size() < output.width())
        buffer.clear();
      average(taps, block->pixels, buffer.table<T>(block->channels),
              {buffer.address(block->roi, block->channels), block->upcoming});
      buffer.store(block->roi, block->channels);
    }
  });
}

}  // namespace

void roi_align_cpu(const RoiAlignPlan& plan, const Context& context) {
  visit_real(plan.input.dtype(), [&]<class T>() { align<T>(plan, context); });
}

}  // namespace foveal::ops
