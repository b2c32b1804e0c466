package rectiflow.flows.data;

import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The source distribution: standard normal noise, or the examples of a dataset. */
public final class Source {
  private static final Source GAUSSIAN = new Source(null);

  private final @Nullable Supplier<Dataset> loader;
  private @Nullable Dataset examples;

  private Source(@Nullable Supplier<Dataset> loader) {
    this.loader = loader;
  }

  /** Standard normal noise in the model's units. */
  public static Source gaussian() {
    return GAUSSIAN;
  }

  /**
   * Examples in the data's units. If they have classes, a sample starts from one of its own class.
   */
  public static Source of(Dataset examples) {
    return lazy(() -> examples);
  }

  /** As {@link #of}, but loaded only if start points have to be drawn from it. */
  public static Source lazy(Supplier<Dataset> loader) {
    return new Source(loader);
  }

  /** Whether this is noise, whose density and score are known. */
  public boolean isGaussian() {
    return loader == null;
  }

  /** The examples of a source that is not noise. */
  public synchronized Dataset examples() {
    if (examples == null) {
      examples = Objects.requireNonNull(loader, "noise has no examples").get();
    }
    return examples;
  }
}
