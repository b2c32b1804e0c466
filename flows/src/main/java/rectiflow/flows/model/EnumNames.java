package rectiflow.flows.model;

import java.util.Collection;
import java.util.Locale;
import java.util.stream.Collectors;
import rectiflow.core.InvalidInputException;

/** The kebab-case names of enum constants, which files and options share. */
public final class EnumNames {
  private EnumNames() {}

  /** The name of a constant. */
  public static String format(Enum<?> constant) {
    return format(constant.name());
  }

  static String format(String javaName) {
    return javaName.toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** The one of some constants that has this name. */
  public static <T extends Enum<T>> T parse(Collection<T> constants, String name) {
    return constants.stream()
        .filter(constant -> format(constant).equals(name))
        .findFirst()
        .orElseThrow(() ->
            new InvalidInputException(
                "'%s' is none of: %s",
                name, constants.stream().map(EnumNames::format).collect(Collectors.joining(", "))));
  }
}
