package rectiflow.apps.data.image;

import java.io.IOException;
import java.nio.file.FileSystemLoopException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Lists the files in a directory tree, and recognises images by their extension. */
public final class ImageFileFinder {
  private static final Pattern IMAGE_NAME =
      Pattern.compile("(?is).*\\.(png|apng|jpe?g|jpe|jfif|bmp|dib|gif|webp|tiff?|hei[cf]|avif)");
  private static final Pattern UNSUPPORTED_IMAGE_NAME =
      Pattern.compile(
          "(?is).*\\.(jxl|jp2|j2k|p[bgpn]m|svg|ico|psd|tga|pcx|exr|hdr|dcm|dng|cr[23]|nef|arw|raw)");
  private static final Pattern HIDDEN_NAME =
      Pattern.compile("(?s)\\..*|__MACOSX|@eaDir|\\$RECYCLE\\.BIN");

  private ImageFileFinder() {}

  /** Whether {@code file} has an image extension whose files may hold a supported format. */
  public static boolean isImage(Path file) {
    return IMAGE_NAME.matcher(file.toString()).matches();
  }

  static boolean isUnsupportedImage(Path file) {
    return UNSUPPORTED_IMAGE_NAME.matcher(file.toString()).matches();
  }

  /**
   * Whether {@code directory} holds a run. Its previews are not data, even if it is inside the
   * dataset's directory or has the name of a built-in dataset.
   */
  public static boolean isRunDirectory(Path directory) {
    return Files.exists(directory.resolve("config.json"))
        && Files.exists(directory.resolve("metrics.jsonl"));
  }

  /** Lists files recursively, following links and skipping runs, hidden files and system files. */
  static List<Path> listFiles(Path root) throws IOException {
    List<Path> files = new ArrayList<>();
    Files.walkFileTree(
        root,
        Set.of(FileVisitOption.FOLLOW_LINKS),
        Integer.MAX_VALUE,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path directory, BasicFileAttributes attributes) {
            return isRunDirectory(directory) || (isHidden(directory) && !directory.equals(root))
                ? FileVisitResult.SKIP_SUBTREE
                : FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            if (!isHidden(file) && !attributes.isOther()) {
              files.add(file);
            }
            return FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFileFailed(Path file, IOException failure)
              throws IOException {
            // A link to an ancestor directory leads only to files that are listed anyway.
            return isHidden(file) || failure instanceof FileSystemLoopException
                ? FileVisitResult.CONTINUE
                : super.visitFileFailed(file, failure);
          }
        });
    return files;
  }

  private static boolean isHidden(Path path) {
    return HIDDEN_NAME.matcher(String.valueOf(path.getFileName())).matches();
  }
}
