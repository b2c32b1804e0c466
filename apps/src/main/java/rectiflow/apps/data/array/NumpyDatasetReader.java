package rectiflow.apps.data.array;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.core.InvalidInputException;

/** Reads a {@code .npy} or {@code .npz} file as a dataset. */
public final class NumpyDatasetReader {
  private NumpyDatasetReader() {}

  /** Reads {@code file} as the dataset {@code name}. Its extension selects the format. */
  public static DatasetBundle read(
      String name, Path file, LoadOptions options, DecodedDataCache cache) throws IOException {
    try {
      if (file.toString().toLowerCase(Locale.ROOT).endsWith(".npz")) {
        return Npz.read(name, file, options, cache);
      }
      Npy array = Npy.of(file, cache.readFile(file)).toRowMajor(cache);
      ArrayLayout layout =
          ArrayLayout.of(array, String.valueOf(file.getFileName()), options.shape());
      return new DatasetBundle(
          name,
          layout.createDataset(array),
          Optional.empty(),
          List.of(),
          layout.createSchema(false),
          layout.getWarnings());
    } catch (InvalidInputException error) {
      throw Npy.wrapReadError(file, error);
    }
  }
}
