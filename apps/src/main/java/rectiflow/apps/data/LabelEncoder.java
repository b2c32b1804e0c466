package rectiflow.apps.data;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.DecimalSeparator;

/** Maps class or category names to indices in sorted order, which is numeric if all are numbers. */
public final class LabelEncoder {
  private final List<String> classNames;
  private final Map<String, Integer> labelsByName = new HashMap<>();

  /** Creates an encoder for the distinct values in {@code names}. */
  public LabelEncoder(Collection<String> names) {
    Set<String> distinct = new HashSet<>(names);
    Comparator<String> byValue =
        distinct.stream().allMatch(DecimalSeparator.POINT::matches)
            ? Comparator.comparing(
                name -> Objects.requireNonNull(DecimalSeparator.POINT.parse(name)))
            : (_, _) -> 0;
    classNames =
        distinct.stream().sorted(byValue.thenComparing(Comparator.naturalOrder())).toList();
    classNames.forEach(name -> labelsByName.put(name, labelsByName.size()));
  }

  /** Returns the class names, indexed by label. */
  public List<String> getClassNames() {
    return classNames;
  }

  /**
   * Labels example i with class {@code names.get(i)}. An encoder without classes returns {@code
   * examples} unchanged. {@code file} is used in error messages.
   */
  public Dataset attachLabels(Dataset examples, List<String> names, Object file) {
    if (classNames.isEmpty()) {
      return examples;
    }
    if (names.size() != examples.size()) {
      throw new InvalidInputException(
          "%s has %,d labels for %,d %s; correct the labels, or use --unconditional",
          file, names.size(), examples.size(), examples.shape().rank() == 3 ? "images" : "rows");
    }
    return examples.withLabels(
        names.stream().mapToInt(name -> encodeName(name, file)).toArray(), classNames.size());
  }

  private int encodeName(String name, Object file) {
    Integer label = labelsByName.get(name);
    if (label == null) {
      throw new InvalidInputException(
          "%s has the label %s, which no training example has; remove those examples, or use --unconditional",
          file, name);
    }
    return label;
  }
}
