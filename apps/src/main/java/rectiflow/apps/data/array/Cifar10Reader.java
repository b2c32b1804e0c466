package rectiflow.apps.data.array;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LabelEncoder;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.TableSchema;

/** Reads CIFAR-10's binary format: records of a label byte and 32x32 red, green and blue planes. */
public final class Cifar10Reader {
  private static final Shape SHAPE = Shape.of(3, 32, 32);
  private static final int RECORD_BYTES = 1 + SHAPE.size();
  private static final String TRAIN_FILE_REGEX = "data_batch_\\d+\\.bin";
  private static final int MAX_METADATA_BYTES = 1 << 16;
  private static final List<String> DEFAULT_CLASS_NAMES =
      List.of(
          "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck");

  private Cifar10Reader() {}

  /** Whether {@code directory} contains a CIFAR-10 training batch. */
  public static boolean containsImages(Path directory) throws IOException {
    return !findFiles(directory, TRAIN_FILE_REGEX).isEmpty();
  }

  /** Reads {@code directory} as the dataset {@code datasetName}. */
  public static DatasetBundle read(
      String datasetName, Path directory, boolean labelled, DecodedDataCache cache)
      throws IOException {
    List<String> classNames = readClassNames(directory);
    List<String> labels = new ArrayList<>();
    Dataset train = readImages(findFiles(directory, TRAIN_FILE_REGEX), classNames, labels, cache);
    LabelEncoder encoder = new LabelEncoder(labelled ? labels : List.of());
    List<Path> testFiles = findFiles(directory, "test_batch\\.bin");
    List<String> testLabels = new ArrayList<>();
    Optional<Dataset> test =
        testFiles.isEmpty()
            ? Optional.empty()
            : Optional.of(
                encoder.attachLabels(
                    readImages(testFiles, classNames, testLabels, cache),
                    testLabels,
                    testFiles.getFirst()));
    return new DatasetBundle(
        datasetName,
        encoder.attachLabels(train, labels, directory),
        test,
        encoder.getClassNames(),
        TableSchema.NONE);
  }

  private static List<String> readClassNames(Path directory) throws IOException {
    List<Path> files = findFiles(directory, "batches\\.meta\\.txt");
    if (files.isEmpty()) {
      return DEFAULT_CLASS_NAMES;
    }
    if (Files.size(files.getFirst()) > MAX_METADATA_BYTES) {
      throw new InvalidInputException(
          "%s is too long to be a list of class names; remove it", files.getFirst());
    }
    return new String(Files.readAllBytes(files.getFirst()), UTF_8)
        .replace("\uFEFF", "")
        .lines()
        .map(String::strip)
        .filter(name -> !name.isEmpty())
        .toList();
  }

  /** Concatenates the images of {@code files}, and appends their class names to {@code labels}. */
  private static Dataset readImages(
      List<Path> files, List<String> classNames, List<String> labels, DecodedDataCache cache)
      throws IOException {
    long imageCount = 0;
    for (Path file : files) {
      if (Files.size(file) == 0 || Files.size(file) % RECORD_BYTES != 0) {
        throw new InvalidInputException(
            "%s is truncated, or not CIFAR-10's records of %,d bytes; copy or download it again",
            file, RECORD_BYTES);
      }
      imageCount += Files.size(file) / RECORD_BYTES;
    }
    return BufferDataset.ofBytes(
        cache.writeTemporary(
            imageCount * SHAPE.size(),
            out -> {
              for (Path file : files) {
                try (InputStream in =
                    new BufferedInputStream(Files.newInputStream(file), 1 << 16)) {
                  for (int label = in.read(); label >= 0; label = in.read()) {
                    if (label >= classNames.size()) {
                      throw new InvalidInputException(
                          "%s has the label %d, but there are %d classes; it is corrupt, or batches.meta.txt needs a line for each class",
                          file, label, classNames.size());
                    }
                    labels.add(classNames.get(label));
                    out.write(in.readNBytes(SHAPE.size()));
                  }
                }
              }
            }),
        SHAPE);
  }

  private static List<Path> findFiles(Path directory, String regex) throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      return files
          .filter(file ->
              file.getFileName().toString().matches("(?i)" + regex) && Files.isRegularFile(file))
          .sorted()
          .toList();
    }
  }
}
