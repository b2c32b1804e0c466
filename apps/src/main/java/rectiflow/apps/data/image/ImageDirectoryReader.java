package rectiflow.apps.data.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.ImageSize;
import rectiflow.apps.data.LabelEncoder;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.apps.io.TypedBuffer;
import rectiflow.apps.terminal.Plurals;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.TableSchema;
import rectiflow.nn.weights.DType;

/** Decodes a directory of image files, or a single image, into examples of one shape. */
public final class ImageDirectoryReader {
  /** Part of the cache key. Increment it whenever the same files decode to different pixels. */
  private static final int DECODING_VERSION = 1;

  /** Fewer pixels than this decode too quickly to be worth caching. */
  private static final long MIN_CACHED_PIXELS = 4_000_000;

  private static final int MAX_REPORTED_ERRORS = 5;
  private static final int MAX_CONCURRENCY = 4 * Runtime.getRuntime().availableProcessors();

  private final Path root;
  private final DecodedDataCache cache;
  private final List<Path> unsupported = new ArrayList<>();

  private ImageDirectoryReader(Path root, DecodedDataCache cache) {
    this.root = root;
    this.cache = cache;
  }

  /** Reads {@code root} as the dataset {@code name}. Returns empty if it has no image files. */
  public static Optional<DatasetBundle> read(
      String name, Path root, LoadOptions options, DecodedDataCache cache) throws IOException {
    ImageDirectoryIndex index = ImageDirectoryIndex.of(root, options.labelled());
    return index.train().isEmpty() && index.unsupported().isEmpty()
        ? Optional.empty()
        : Optional.of(new ImageDirectoryReader(root, cache).readBundle(name, index, options));
  }

  private DatasetBundle readBundle(String name, ImageDirectoryIndex index, LoadOptions options)
      throws IOException {
    Split train = readHeaders(index.train());
    Split test = readHeaders(index.test());
    if (train.images.isEmpty()) {
      throw new InvalidInputException(
          "%s holds images only in unsupported formats; convert them to PNG or JPEG", root);
    }
    List<Shape> shapes = train.images.stream().map(ImageFile::shape).toList();
    Shape shape =
        options.resolveImageShape(() ->
            ImageSize.chooseDefault(shapes)
                .withChannels(
                    shapes.stream().anyMatch(imageShape -> imageShape.dim(0) == 3) ? 3 : 1));
    if (shape.dim(0) != 1 && shape.dim(0) != 3) {
      throw new InvalidInputException(
          "%s holds grey or colour images, but %d channels are required; use a .npy array",
          root, shape.dim(0));
    }
    List<String> labels =
        options.labelled() ? ImageDirectoryIndex.getLabels(train.entries) : List.of();
    LabelEncoder encoder = new LabelEncoder(labels);
    List<String> warnings = new ArrayList<>(index.warnings());
    unsupported.addAll(index.unsupported());
    if (!unsupported.isEmpty()) {
      warnings.add(
          "Skipped "
              + Plurals.format(unsupported.size(), "image")
              + " in formats other than PNG, JPEG, BMP and GIF, such as "
              + Collections.min(unsupported));
    }
    warnings.addAll(describeConversions(train.images, shape));
    return new DatasetBundle(
        name,
        encoder.attachLabels(decode(train.images, "train", shape), labels, root),
        test.images.isEmpty()
            ? Optional.empty()
            : Optional.of(
                encoder.attachLabels(
                    decode(test.images, "test", shape),
                    test.entries.stream().map(ImageDirectoryIndex.Entry::getTopDirectory).toList(),
                    root)),
        encoder.getClassNames(),
        TableSchema.NONE,
        warnings);
  }

  private static List<String> describeConversions(List<ImageFile> images, Shape shape) {
    List<String> warnings = new ArrayList<>();
    BiConsumer<String, Predicate<ImageFile>> addWarning =
        (template, condition) -> {
          long count = images.stream().filter(condition).count();
          if (count > 0) {
            warnings.add(template.replace("%s", Plurals.format(count, "image")));
          }
        };
    addWarning.accept(
        "Resized %s to " + shape.dropBatchAxis() + ", cropping at the centre",
        image -> !image.shape().dropBatchAxis().equals(shape.dropBatchAxis()));
    addWarning.accept(
        "Converted %s from colour to grey", image -> image.shape().dim(0) > shape.dim(0));
    addWarning.accept("Composited %s with transparency onto white", ImageFile::hasAlpha);
    return warnings;
  }

  private record Split(List<ImageDirectoryIndex.Entry> entries, List<ImageFile> images) {}

  private Split readHeaders(List<ImageDirectoryIndex.Entry> entries) throws IOException {
    Split split = new Split(new ArrayList<>(), new ArrayList<>());
    runInParallel(
        entries,
        entry -> {
          Optional<ImageFile> image = ImageFile.readHeader(entry.path());
          return () ->
              image.ifPresentOrElse(
                  header -> {
                    split.entries.add(entry);
                    split.images.add(header);
                  },
                  () -> unsupported.add(entry.path()));
        });
    return split;
  }

  private Dataset decode(List<ImageFile> images, String split, Shape shape) throws IOException {
    DType type = images.stream().anyMatch(ImageFile::isHighBitDepth) ? DType.U16 : DType.U8;
    long byteCount = images.size() * type.bytes(shape);
    AtomicFile.Action<OutputStream> content =
        out ->
            runInParallel(
                images,
                image -> {
                  byte[] pixels = image.decode(shape, type);
                  return () -> out.write(pixels);
                });
    ByteBuffer version =
        ByteBuffer.allocate(Integer.BYTES + Long.BYTES * images.size()).putInt(DECODING_VERSION);
    images.forEach(image -> version.putLong(image.fingerprint()));
    MemorySegment pixels =
        images.size() == 1
                || images.stream().mapToLong(image -> image.shape().dropBatchAxis().size()).sum()
                    < MIN_CACHED_PIXELS
            ? cache.writeTemporary(byteCount, content)
            : cache.getOrWrite(
                computeDigest(
                    (root.toRealPath().toUri() + " " + split + " " + shape).getBytes(UTF_8)),
                computeDigest(version.array()),
                byteCount,
                content);
    return new BufferDataset(
        new TypedBuffer(pixels, type, ByteOrder.BIG_ENDIAN),
        shape,
        false,
        0,
        type == DType.U8 ? 255 : 65_535);
  }

  private static String computeDigest(byte[] content) {
    return UUID.nameUUIDFromBytes(content).toString().replace("-", "");
  }

  /** Work on one item, which may run on any thread. */
  private interface Task<T> {
    Callback execute(T item) throws IOException;
  }

  /** Consumes a task's result. Callbacks run sequentially, in the order of the items. */
  private interface Callback {
    void run() throws IOException;
  }

  /** Continues after an invalid image, so that one error can report several. */
  private static <T> void runInParallel(List<T> items, Task<T> task) throws IOException {
    List<String> errors = new ArrayList<>();
    try (Stream<Callback> callbacks =
        items.stream()
            .gather(
                Gatherers.<T, Callback>mapConcurrent(
                    MAX_CONCURRENCY,
                    item -> {
                      try {
                        return task.execute(item);
                      } catch (InvalidInputException error) {
                        return () -> errors.add(error.getMessage());
                      } catch (IOException | OutOfMemoryError failure) {
                        return () -> {
                          throw failure;
                        };
                      }
                    }))) {
      callbacks.forEachOrdered(callback -> Uncheck.run(callback::run));
    } catch (UncheckedIOException failure) {
      throw Objects.requireNonNull(failure.getCause());
    }
    if (!errors.isEmpty()) {
      throw new InvalidInputException(
          "%s%s; replace or remove %s",
          errors.stream().limit(MAX_REPORTED_ERRORS).collect(Collectors.joining("; ")),
          errors.size() > MAX_REPORTED_ERRORS
              ? "; and " + (errors.size() - MAX_REPORTED_ERRORS) + " more cannot be read"
              : "",
          errors.size() == 1 ? "it" : "them");
    }
  }
}
