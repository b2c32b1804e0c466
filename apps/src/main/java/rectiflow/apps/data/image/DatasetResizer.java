package rectiflow.apps.data.image;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.apps.io.TypedBuffer;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.nn.weights.DType;

/** Resizes images loaded from arrays, with the same resampling as image files. */
public final class DatasetResizer {
  private DatasetResizer() {}

  /** Returns {@code data} with every image converted to {@code shape}. */
  public static DatasetBundle resize(Shape shape, DatasetBundle data, DecodedDataCache cache)
      throws IOException {
    Shape sourceShape = data.train().shape();
    if (sourceShape.equals(shape)) {
      return data;
    }
    if (sourceShape.dim(0) != shape.dim(0)
        && !Set.of(sourceShape.dim(0), shape.dim(0)).equals(Set.of(1, 3))) {
      throw new InvalidInputException(
          "%s has images of %s, but %d channels are required",
          data.name(), sourceShape, shape.dim(0));
    }
    if (shape.size() > BufferDataset.MAX_EXAMPLE_SIZE) {
      throw new InvalidInputException(
          "images of %s exceed the limit of %,d values; use a smaller --size",
          shape, BufferDataset.MAX_EXAMPLE_SIZE);
    }
    return new DatasetBundle(
            data.name(),
            resizeSplit(data.train(), shape, cache),
            data.test().isEmpty()
                ? Optional.empty()
                : Optional.of(resizeSplit(data.test().get(), shape, cache)),
            data.classNames(),
            data.tableSchema(),
            data.warnings())
        .withWarnings(List.of("Resized the images from " + sourceShape + " to " + shape));
  }

  private static Dataset resizeSplit(Dataset images, Shape shape, DecodedDataCache cache)
      throws IOException {
    Shape sourceShape = images.shape();
    float[] image = new float[sourceShape.size()];
    Resampler.RowReader rows =
        (y, left, channels) -> {
          for (int channel = 0; channel < channels.length; channel++) {
            System.arraycopy(
                image,
                (channel * sourceShape.dim(1) + y) * sourceShape.dim(2) + left,
                channels[channel],
                0,
                channels[channel].length);
          }
        };
    MemorySegment values =
        cache.writeTemporary(
            images.size() * DType.F32.bytes(shape),
            out -> {
              for (int index = 0; index < images.size(); index++) {
                images.read(index, image, 0);
                DType.writeFloats(
                    Tensor.of(shape, Resampler.resize(rows, sourceShape, shape)), out);
              }
            });
    return new BufferDataset(
            new TypedBuffer(values, DType.F32, ByteOrder.LITTLE_ENDIAN), shape, false, 0, 1)
        .withLabelsOf(images);
  }
}
