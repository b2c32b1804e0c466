package rectiflow.apps.plot;

import java.awt.image.BufferedImage;
import java.util.List;
import java.util.function.IntFunction;
import rectiflow.core.tensor.Tensor;

/** Renders a batch of samples as an image. */
public interface SampleRenderer {
  /** Renders {@code samples}, which may also be an intermediate state of a trajectory. */
  BufferedImage render(Tensor samples);

  /** Returns a renderer of one frame per state, all with the same size and scale. */
  default IntFunction<BufferedImage> renderFrames(List<Tensor> states) {
    return index -> render(states.get(index));
  }
}
