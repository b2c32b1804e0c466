package rectiflow.core.backend.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.KernelGenerator;

/** The JVM ignores a compile command for a missing class, which silently slows startup. */
class LaunchFlagsTest {
  private static final Pattern CLASS_PATTERN = Pattern.compile(",([^,]+)::");

  @Test
  void exactClassNamesExist() throws IOException {
    assertThat(readClassPatterns())
        .filteredOn(pattern -> !pattern.endsWith("*"))
        .isNotEmpty()
        .allSatisfy(name ->
            assertThatCode(() -> Class.forName(name, false, getClass().getClassLoader()))
                .doesNotThrowAnyException());
  }

  @Test
  void wildcardMatchesGeneratedKernels() throws IOException {
    Kernel kernel = KernelGenerator.generate(1, loop -> loop.store(0, loop.load(0)));
    // The name of a hidden class ends with a slash and an address.
    String expected = kernel.getClass().getName().replaceFirst("/.*", "*");
    assertThat(readClassPatterns())
        .filteredOn(pattern -> pattern.endsWith("*"))
        .containsExactly(expected);
  }

  private static List<String> readClassPatterns() throws IOException {
    return CLASS_PATTERN
        .matcher(Files.readString(Path.of("../config/launch.flags")))
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
