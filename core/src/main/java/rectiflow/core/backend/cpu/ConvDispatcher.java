package rectiflow.core.backend.cpu;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.util.List;
import rectiflow.core.backend.cpu.conv.BatchedGemmJob;
import rectiflow.core.backend.cpu.conv.ConvBackwardDataJob;
import rectiflow.core.backend.cpu.conv.ConvBackwardWeightsJob;
import rectiflow.core.backend.cpu.conv.ConvDescriptor;
import rectiflow.core.backend.cpu.conv.ConvForwardJob;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.winograd.WinogradBackwardWeights;
import rectiflow.core.backend.cpu.winograd.WinogradConv;
import rectiflow.core.backend.cpu.winograd.WinogradPlan;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.plan.Step;

/** Selects the algorithm for a convolution. */
final class ConvDispatcher {
  private ConvDispatcher() {}

  static List<Job> createJobs(Step.Convolve step, Workspace workspace) {
    ConvDescriptor descriptor = ConvDescriptor.of(step, workspace);
    if (descriptor.convolution().weightCount() > 1) {
      return List.of(new BatchedGemmJob(descriptor, workspace));
    }
    return WinogradPlan.of(descriptor, workspace.isTraining())
        .map(plan ->
            descriptor.result() == Operand.WEIGHT
                ? new WinogradBackwardWeights(plan, workspace).createJobs(descriptor, workspace)
                : new WinogradConv(plan, workspace).createJobs(descriptor, workspace))
        .orElseGet(() -> createDirectJobs(selectOrientation(descriptor), workspace));
  }

  private static List<Job> createDirectJobs(ConvDescriptor descriptor, Workspace workspace) {
    return switch (descriptor.result()) {
      case OUTPUT -> ConvForwardJob.createJobs(descriptor, workspace);
      case WEIGHT -> ConvBackwardWeightsJob.createJobs(descriptor, workspace);
      case INPUT -> ConvBackwardDataJob.createJobs(descriptor, workspace);
    };
  }

  /**
   * At stride 1, prefers im2col to col2im, unless too few output channels would leave vector lanes
   * unused.
   */
  private static ConvDescriptor selectOrientation(ConvDescriptor descriptor) {
    if (!descriptor.hasUnitStride()) {
      return descriptor;
    }
    ConvDescriptor forward =
        descriptor.result() == Operand.INPUT ? descriptor.transpose() : descriptor;
    Convolution convolution = forward.convolution();
    boolean hasFewOutputChannels =
        2 * convolution.outputChannels() <= LANES
            && convolution.inputChannels() > convolution.outputChannels();
    return hasFewOutputChannels && forward.tapCount() > 1 ? forward.transpose() : forward;
  }
}
