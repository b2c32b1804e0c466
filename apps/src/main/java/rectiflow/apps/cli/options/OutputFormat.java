package rectiflow.apps.cli.options;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import rectiflow.core.InvalidInputException;

/** The formats that {@code --out} can name. */
public enum OutputFormat {
  PNG,
  GIF,
  NPY,
  CSV,
  DIRECTORY;

  /** The format of a path, by its extension. */
  public static OutputFormat of(Path path) {
    Matcher extension =
        Pattern.compile(".+\\.([a-z][a-z0-9]*)")
            .matcher(String.valueOf(path.getFileName()).toLowerCase(Locale.ROOT));
    if (Files.isDirectory(path) || !extension.matches()) {
      return DIRECTORY;
    }
    return switch (extension.group(1)) {
      case "png" -> PNG;
      case "gif" -> GIF;
      case "npy" -> NPY;
      case "csv" -> CSV;
      default ->
          throw new InvalidInputException(
              "cannot write .%s; --out takes a .png, .gif, .npy or .csv file, or a directory",
              extension.group(1));
    };
  }
}
