package rectiflow.core.backend.cpu.conv;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_HEIGHT;
import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_WIDTH;

import java.util.ArrayList;
import java.util.List;
import rectiflow.core.backend.cpu.gemm.MatrixLayout;
import rectiflow.core.backend.cpu.runtime.CopyJob;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.graph.Convolution;
import rectiflow.core.tensor.View;

/**
 * A weight as the B operand of a GEMM, in panels that are one tile wide. Each panel is packed
 * contiguously for sequential reads, unless the weight has too little reuse to amortize the copy.
 */
final class PackedWeights {
  private static final int MAX_UNPACKED_POSITIONS = 256;

  /** Row strides that are a multiple of this cause cache set conflicts. */
  private static final int CONFLICTING_STRIDE = 512;

  final MatrixLayout layout;

  /** The jobs that each run must execute before it reads the panels. */
  final List<Job> packingJobs;

  private final long address;

  PackedWeights(ConvDescriptor descriptor, Workspace workspace) {
    Convolution convolution = descriptor.convolution();
    int outputChannels = convolution.outputChannels();
    if (descriptor.isWeightRowMajor()
        && !workspace.isReadOnly(descriptor.weight())
        && convolution.countPositions()
            <= (outputChannels % CONFLICTING_STRIDE == 0 ? TILE_HEIGHT : MAX_UNPACKED_POSITIONS)) {
      address = descriptor.weight();
      layout = MatrixLayout.rowMajor(outputChannels);
      packingJobs = List.of();
      return;
    }
    layout = MatrixLayout.packed(convolution.patchSize(), outputChannels);
    address =
        workspace.allocatePacked(
            descriptor.weight(),
            MatrixLayout.computePackedSize(convolution.patchSize(), outputChannels));
    int fullPanelColumns = outputChannels - outputChannels % TILE_WIDTH;
    List<Job> copies = new ArrayList<>();
    if (fullPanelColumns > 0) {
      copies.add(createPackJob(descriptor, 0, fullPanelColumns / TILE_WIDTH, TILE_WIDTH));
    }
    if (fullPanelColumns < outputChannels) {
      copies.add(createPackJob(descriptor, fullPanelColumns, 1, outputChannels - fullPanelColumns));
    }
    packingJobs = workspace.hoistIfPersistent(address, copies);
  }

  long getAddress(int row, int column) {
    return address + layout.offset(row, column);
  }

  private Job createPackJob(ConvDescriptor descriptor, int column, int panelCount, int width) {
    View from =
        descriptor
            .weightView()
            .slice(2, column, panelCount * width)
            .split(2, width)
            .permute(2, 0, 1, 3);
    return new CopyJob(
        descriptor.weight(),
        from,
        getAddress(0, column),
        View.of(from.shape().with(3, layout.rowStride())).slice(3, 0, width));
  }
}
