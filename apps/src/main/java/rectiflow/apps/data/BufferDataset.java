package rectiflow.apps.data;

import java.lang.foreign.MemorySegment;
import rectiflow.apps.io.TypedBuffer;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;

/**
 * An unlabelled, thread-safe dataset whose examples are contiguous in {@code buffer}.
 *
 * @param isChannelsLast whether images are stored as height x width x channels
 * @param blackLevel the stored value that maps to 0
 * @param whiteLevel the stored value that maps to 1
 */
public record BufferDataset(
    TypedBuffer buffer, Shape shape, boolean isChannelsLast, double blackLevel, double whiteLevel)
    implements Dataset {
  /** The maximum number of values in one example: 4,096 x 4,096 pixels of 4 channels. */
  public static final int MAX_EXAMPLE_SIZE = 1 << 26;

  /** Creates a dataset of channels-first uint8 images. */
  public static BufferDataset ofBytes(MemorySegment pixels, Shape shape) {
    return new BufferDataset(TypedBuffer.ofUnsignedBytes(pixels), shape, false, 0, 255);
  }

  @Override
  public int size() {
    return (int) (buffer.count() / shape.size());
  }

  @Override
  public int classes() {
    return 0;
  }

  @Override
  public void read(int index, float[] values, int offset) {
    long start = (long) index * shape.size();
    int planeCount = isChannelsLast ? shape.dim(0) : 1;
    int planeSize = shape.size() / planeCount;
    for (int plane = 0; plane < planeCount; plane++) {
      for (int i = 0; i < planeSize; i++) {
        values[offset + plane * planeSize + i] =
            (float)
                ((buffer.get(start + plane + (long) i * planeCount) - blackLevel)
                    / (whiteLevel - blackLevel));
      }
    }
  }

  @Override
  public int label(int index) {
    return 0;
  }
}
