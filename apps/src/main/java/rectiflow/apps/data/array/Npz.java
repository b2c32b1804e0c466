package rectiflow.apps.data.array;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import org.apache.commons.io.IOUtils;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LabelEncoder;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.data.Dataset;

/** A zip archive of NumPy arrays, whose names identify examples, labels and splits. */
final class Npz {
  private static final String TRAIN_REGEX = "train(?:ing)?|";
  private static final List<String> TEST_REGEXES = List.of("test(?:ing)?", "val(?:id|idation)?");
  private static final String EXAMPLES_REGEX = "x|images?|imgs?|data|features|samples|inputs|arr_0";
  private static final String LABELS_REGEX = "y|labels?|targets?|arr_1";
  private static final String CLASS_NAMES_REGEX = "(class|label|target)_?names";
  private static final Pattern OTHER_ROLE =
      Pattern.compile("(?i).*(test|val).*|classes|" + CLASS_NAMES_REGEX + "|" + LABELS_REGEX);

  private final ZipFile zip;
  private final long fileBytes;
  private final DecodedDataCache cache;
  private final Map<String, ZipEntry> unused = new TreeMap<>();

  private Npz(ZipFile zip, long fileBytes, DecodedDataCache cache) {
    this.zip = zip;
    this.fileBytes = fileBytes;
    this.cache = cache;
    zip.stream()
        .filter(entry -> entry.getName().matches("(?!__MACOSX/|\\._).*\\.npy"))
        .forEach(entry -> unused.put(entry.getName().replaceFirst("\\.npy$", ""), entry));
  }

  /** Reads {@code file} as the dataset {@code datasetName}. Errors omit the file name. */
  static DatasetBundle read(
      String datasetName, Path file, LoadOptions options, DecodedDataCache cache)
      throws IOException {
    try (ZipFile zip = new ZipFile(file.toFile())) {
      return new Npz(zip, Files.size(file), cache).readBundle(datasetName, file, options);
    } catch (ZipException | EOFException corrupt) {
      throw new InvalidInputException(
          "it is corrupt or truncated, or not a .npz file; copy or save it again");
    }
  }

  private DatasetBundle readBundle(String datasetName, Path file, LoadOptions options)
      throws IOException {
    String name =
        findArray(EXAMPLES_REGEX, TRAIN_REGEX)
            .or(this::findOnlyCandidate)
            .orElseThrow(() ->
                new InvalidInputException(
                    "the array of examples is ambiguous among %s; save them as x, and any labels as y",
                    unused.keySet()));
    Npy examples = consumeArray(name);
    ArrayLayout layout = ArrayLayout.of(examples, file.getFileName() + " " + name, options.shape());
    List<String> classNames = List.of();
    List<String> labels = List.of();
    if (options.labelled()) {
      // An array called classes holds either a label for each example or a name for each label.
      Optional<String> labelName =
          findArray(LABELS_REGEX, TRAIN_REGEX).or(() -> findArray("class(?:es)?", TRAIN_REGEX));
      Optional<Npy> labelArray =
          labelName.isEmpty() ? Optional.empty() : Optional.of(consumeArray(labelName.get()));
      Optional<String> nameArray =
          labelName.flatMap(_ -> findArray(CLASS_NAMES_REGEX + "|classes", ""));
      classNames =
          nameArray.isEmpty()
              ? classNames
              : ArrayLabels.read(consumeArray(nameArray.get()), List.of());
      labels = labelArray.isEmpty() ? labels : ArrayLabels.read(labelArray.get(), classNames);
    }
    LabelEncoder encoder = new LabelEncoder(labels);
    Dataset train = encoder.attachLabels(layout.createDataset(examples), labels, "it");
    Optional<Dataset> test = readTestSplit(examples, layout, encoder, classNames);
    List<String> warnings = new ArrayList<>(layout.getWarnings());
    if (options.labelled() && !unused.isEmpty()) {
      warnings.add("Skipped the arrays " + String.join(", ", unused.keySet()));
    }
    return new DatasetBundle(
        datasetName,
        train,
        test,
        encoder.getClassNames(),
        layout.createSchema(!labels.isEmpty()),
        warnings);
  }

  /** Returns the first test or validation split that has labels, if they are required. */
  private Optional<Dataset> readTestSplit(
      Npy train, ArrayLayout layout, LabelEncoder encoder, List<String> classNames)
      throws IOException {
    for (String split : TEST_REGEXES) {
      Optional<String> examples = findArray(EXAMPLES_REGEX, split);
      Optional<String> labels = findArray(LABELS_REGEX, split);
      if (examples.isPresent() && (encoder.getClassNames().isEmpty() || labels.isPresent())) {
        Npy test = consumeArray(examples.get());
        ArrayLayout.requireSameLayout(train, test);
        return Optional.of(
            encoder.attachLabels(
                layout.createDataset(test),
                encoder.getClassNames().isEmpty()
                    ? List.of()
                    : ArrayLabels.read(consumeArray(labels.orElseThrow()), classNames),
                "its test set"));
      }
    }
    return Optional.empty();
  }

  /** Finds the array for {@code role} and {@code split}, such as x_train or train_images. */
  private Optional<String> findArray(String role, String split) {
    Pattern name =
        Pattern.compile(
            "(?i)(("
                + role
                + ")[-_]?("
                + split
                + ")|("
                + split
                + ")[-_]?("
                + role
                + "))(_nchw|_nhwc)?");
    List<String> matches = unused.keySet().stream().filter(name.asMatchPredicate()).toList();
    if (matches.size() > 1) {
      throw new InvalidInputException(
          "the arrays %s have names for the same role; keep one of them", matches);
    }
    return matches.stream().findFirst();
  }

  private Optional<String> findOnlyCandidate() {
    List<String> matches =
        unused.keySet().stream()
            .filter(name -> unused.size() == 1 || !OTHER_ROLE.matcher(name).matches())
            .toList();
    return matches.size() == 1 ? Optional.of(matches.getFirst()) : Optional.empty();
  }

  private Npy consumeArray(String name) throws IOException {
    ZipEntry entry = Objects.requireNonNull(unused.remove(name));
    if (entry.getSize() / Idx.MAX_COMPRESSION_RATIO > fileBytes) {
      throw new ZipException("the declared size exceeds the maximum compression ratio");
    }
    try (CheckedInputStream in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
      NpyHeader header = NpyHeader.read(in, entry.getSize());
      long byteCount = entry.getSize() - header.length();
      MemorySegment values =
          cache.writeTemporary(
              byteCount, out -> IOUtils.copyLarge(in, out, 0, byteCount, new byte[1 << 16]));
      if (values.byteSize() != byteCount || in.getChecksum().getValue() != entry.getCrc()) {
        throw new ZipException("wrong checksum");
      }
      return new Npy(header, values).toRowMajor(cache);
    } catch (InvalidInputException error) {
      throw new InvalidInputException("array '%s': %s", name, String.valueOf(error.getMessage()));
    }
  }
}
