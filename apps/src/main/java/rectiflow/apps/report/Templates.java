package rectiflow.apps.report;

import com.github.mustachejava.DefaultMustacheFactory;
import java.io.IOException;
import java.io.StringWriter;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Renders the HTML templates. */
public final class Templates {
  private Templates() {}

  /** Renders a Mustache template from the class path, escaping its values. */
  public static String render(String template, Map<String, @Nullable Object> values) {
    return new DefaultMustacheFactory()
        .compile(template)
        .execute(new StringWriter(), values)
        .toString();
  }

  /** An image file as a data URL, or null if it does not exist. */
  public static @Nullable String toDataUrl(Path image) throws IOException {
    return Files.exists(image)
        ? "data:"
            + URLConnection.guessContentTypeFromName(String.valueOf(image.getFileName()))
            + ";base64,"
            + Base64.getEncoder().encodeToString(Files.readAllBytes(image))
        : null;
  }

  static Map<String, Object> createEntry(String name, Object value) {
    return Map.of("name", name, "value", value);
  }
}
