package rectiflow.apps.data.image;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.terminal.Plurals;
import rectiflow.core.InvalidInputException;

/**
 * The image files under a directory, with the splits and classes that their paths imply.
 *
 * @param test the test split, which may be empty
 * @param unsupported the images with the extension of an unsupported format
 * @param warnings one line for each group of images that belongs to neither split
 */
record ImageDirectoryIndex(
    List<Entry> train, List<Entry> test, List<Path> unsupported, List<String> warnings) {
  private static final Pattern TRAIN_NAME = compileSplitPattern("train(ing)?");
  private static final List<Pattern> TEST_NAMES =
      List.of(compileSplitPattern("test(ing)?"), compileSplitPattern("val(id|idation)?"));

  /**
   * An image file.
   *
   * @param segments its path relative to its split's directory
   */
  record Entry(Path path, List<String> segments) {
    /** Returns the first directory in {@code segments}, or "" if there is none. */
    String getTopDirectory() {
      return segments.size() > 1 ? segments.getFirst() : "";
    }

    private Entry withoutTopDirectory() {
      return new Entry(path, segments.subList(1, segments.size()));
    }
  }

  private static Pattern compileSplitPattern(String splitName) {
    return Pattern.compile("(?i)(.*[-_ ])?" + splitName + "([-_ ]?(set|data|images|\\d+))?");
  }

  /** Indexes {@code root}, which is a directory or a single image. */
  static ImageDirectoryIndex of(Path root, boolean labelled) throws IOException {
    if (!Files.isDirectory(root)) {
      return new ImageDirectoryIndex(
          List.of(new Entry(root, List.of(""))), List.of(), List.of(), List.of());
    }
    List<Path> files = ImageFileFinder.listFiles(root);
    List<Path> unsupported = files.stream().filter(ImageFileFinder::isUnsupportedImage).toList();
    int prefixLength = normalizePath(root).length();
    List<Entry> entries =
        stripCommonParents(
            files.stream()
                .filter(ImageFileFinder::isImage)
                .map(file -> Map.entry(normalizePath(file).substring(prefixLength), file))
                .sorted(
                    Map.Entry.<String, Path>comparingByKey()
                        .thenComparing(Map.Entry.comparingByValue()))
                .map(file -> new Entry(file.getValue(), List.of(file.getKey().split("/"))))
                .toList());
    Map<String, List<Entry>> directories =
        entries.stream()
            .collect(
                Collectors.groupingBy(Entry::getTopDirectory, TreeMap::new, Collectors.toList()));
    List<String> trainNames =
        directories.keySet().stream().filter(TRAIN_NAME.asMatchPredicate()).toList();
    List<String> testNames =
        TEST_NAMES.stream()
            .flatMap(test -> directories.keySet().stream().filter(test.asMatchPredicate()))
            .toList();
    // Next to directories such as bus and car, train is a class and not a split.
    if (trainNames.size() != 1 || (testNames.isEmpty() && directories.size() > 1)) {
      return new ImageDirectoryIndex(entries, List.of(), unsupported, List.of());
    }
    List<Entry> train = stripTopDirectory(directories.remove(trainNames.getFirst()));
    Set<String> classes = getTopDirectories(train);
    List<Entry> test =
        testNames.stream()
            .filter(name ->
                !labelled
                    || classes.equals(Set.of(""))
                    || classes.containsAll(
                        getTopDirectories(stripTopDirectory(directories.get(name)))))
            .findFirst()
            .map(name -> stripTopDirectory(directories.remove(name)))
            .orElse(List.of());
    List<String> warnings = new ArrayList<>();
    directories.forEach((name, skipped) ->
        warnings.add(
            String.format(
                Locale.ROOT,
                "Skipped %s %s",
                Plurals.format(skipped.size(), "image"),
                name.isEmpty()
                    ? "next to " + trainNames.getFirst()
                    : "in "
                        + name
                        + (test.isEmpty() && testNames.contains(name)
                            ? ", whose subdirectories are not the training classes"
                            : ""))));
    return new ImageDirectoryIndex(train, test, unsupported, warnings);
  }

  /** Returns each image's class name, or an empty list if no image is in a subdirectory. */
  static List<String> getLabels(List<Entry> entries) {
    List<Entry> unlabelled =
        entries.stream().filter(entry -> entry.getTopDirectory().isEmpty()).toList();
    if (unlabelled.size() == entries.size()) {
      return List.of();
    }
    if (!unlabelled.isEmpty()) {
      throw new InvalidInputException(
          "%s is outside the class directories%s; move such images into a class directory or remove them, or use --unconditional",
          unlabelled.getFirst().path,
          unlabelled.size() > 1 ? ", with " + (unlabelled.size() - 1) + " more" : "");
    }
    entries.stream()
        .filter(entry -> entry.getTopDirectory().contains("\uFFFD"))
        .findFirst()
        .ifPresent(entry -> {
          throw new InvalidInputException(
              "the name of the class directory of %s is not valid UTF-8; rename it", entry.path);
        });
    return entries.stream().map(Entry::getTopDirectory).toList();
  }

  private static Set<String> getTopDirectories(List<Entry> entries) {
    return entries.stream().map(Entry::getTopDirectory).collect(Collectors.toSet());
  }

  private static List<Entry> stripTopDirectory(@Nullable List<Entry> entries) {
    return Objects.requireNonNull(entries).stream().map(Entry::withoutTopDirectory).toList();
  }

  /** Strips common parent directories, such as those that extracting an archive creates. */
  private static List<Entry> stripCommonParents(List<Entry> entries) {
    boolean hasCommonParent =
        getTopDirectories(entries).size() == 1
            && entries.stream().allMatch(entry -> entry.segments.size() > 2);
    return hasCommonParent ? stripCommonParents(stripTopDirectory(entries)) : entries;
  }

  /**
   * Returns the path in Unicode NFC, since macOS decomposes accents. A URI preserves the bytes that
   * toString would lose under the C locale.
   */
  private static String normalizePath(Path path) {
    return Normalizer.normalize(path.toUri().getPath(), Normalizer.Form.NFC);
  }
}
