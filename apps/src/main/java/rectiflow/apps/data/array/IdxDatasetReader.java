package rectiflow.apps.data.array;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LabelEncoder;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.TableSchema;

/** Reads a directory of IDX files in MNIST's layout. Labels and the test split are optional. */
public final class IdxDatasetReader {
  private static final Pattern FILE_NAME =
      Pattern.compile(
          "(?!\\.)(.*)(images|labels)[-._]idx\\d[-._]ubyte(\\.gz)?", Pattern.CASE_INSENSITIVE);
  private static final Pattern TEST_PREFIX =
      Pattern.compile("(.*[-._])?(t10k|test)[-._]?", Pattern.CASE_INSENSITIVE);

  private IdxDatasetReader() {}

  /** Whether {@code directory} contains an IDX file of training images. */
  public static boolean containsImages(Path directory) throws IOException {
    return findFile(directory, "images", false).isPresent();
  }

  /** Reads {@code directory} as the dataset {@code datasetName}. */
  public static DatasetBundle read(
      String datasetName, Path directory, boolean labelled, DecodedDataCache cache)
      throws IOException {
    Optional<Path> labelFile = labelled ? findFile(directory, "labels", false) : Optional.empty();
    if (labelled && labelFile.isEmpty() && findFile(directory, "labels", true).isPresent()) {
      throw new InvalidInputException(
          "%s has test labels but no training labels; add them, or use --unconditional", directory);
    }
    List<String> labels =
        labelFile.isEmpty() ? List.of() : Idx.read(labelFile.get(), 1, cache).toClassNames();
    LabelEncoder encoder = new LabelEncoder(labels);
    Dataset train =
        encoder.attachLabels(
            readImages(findFile(directory, "images", false).orElseThrow(), cache),
            labels,
            labelFile.orElse(directory));
    Optional<Dataset> test = readTestSplit(directory, encoder, cache);
    if (test.isPresent() && !test.get().shape().equals(train.shape())) {
      throw new InvalidInputException(
          "%s has training images of %s but test images of %s",
          directory, train.shape(), test.get().shape());
    }
    return new DatasetBundle(datasetName, train, test, encoder.getClassNames(), TableSchema.NONE);
  }

  private static Optional<Dataset> readTestSplit(
      Path directory, LabelEncoder encoder, DecodedDataCache cache) throws IOException {
    Optional<Path> imageFile = findFile(directory, "images", true);
    if (imageFile.isEmpty()) {
      return Optional.empty();
    }
    Dataset images = readImages(imageFile.get(), cache);
    if (encoder.getClassNames().isEmpty()) {
      return Optional.of(images);
    }
    Path labelFile =
        findFile(directory, "labels", true)
            .orElseThrow(() ->
                new InvalidInputException(
                    "%s has no label file; add it, or use --unconditional", imageFile.get()));
    return Optional.of(
        encoder.attachLabels(images, Idx.read(labelFile, 1, cache).toClassNames(), labelFile));
  }

  private static Dataset readImages(Path file, DecodedDataCache cache) throws IOException {
    Idx images = Idx.read(file, 3, cache);
    return BufferDataset.ofBytes(images.values(), images.itemShape());
  }

  private static Optional<Path> findFile(Path directory, String content, boolean isTest)
      throws IOException {
    List<Path> matches;
    try (Stream<Path> files = Files.list(directory)) {
      matches =
          files
              .filter(file -> Files.isRegularFile(file) && matchesName(file, content, isTest))
              .sorted()
              .toList();
    }
    // A file and the archive that it was extracted from count as one candidate.
    if (matches.stream()
            .map(file ->
                file.getFileName()
                    .toString()
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("\\.gz$|[-._]", ""))
            .distinct()
            .count()
        > 1) {
      throw new InvalidInputException(
          "%s has several files of %s %s; keep one of %s",
          directory,
          isTest ? "test" : "training",
          content,
          matches.stream().map(Path::getFileName).toList());
    }
    return matches.stream().findFirst();
  }

  private static boolean matchesName(Path file, String content, boolean isTest) {
    Matcher name = FILE_NAME.matcher(file.getFileName().toString());
    return name.matches()
        && name.group(2).equalsIgnoreCase(content)
        && TEST_PREFIX.matcher(name.group(1)).matches() == isTest;
  }
}
