package rectiflow.flows.schema;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DecimalSeparatorTest {
  @Property(seed = "3", tries = 5000)
  void ungroupedNumbersMatchBigDecimalSyntax(
      @ForAll @StringLength(max = 5) @Chars({'0', '7', '.', '-', '+', 'e', 'E', ':', '/'})
          String cell) {
    BigDecimal expected = parseWithBigDecimal(cell);
    assertThat(DecimalSeparator.POINT.parse(cell)).isEqualTo(expected);
    assertThat(DecimalSeparator.COMMA.parse(cell.replace('.', ','))).isEqualTo(expected);
    assertThat(DecimalSeparator.POINT.matches(cell)).isEqualTo(expected != null);
  }

  @ParameterizedTest
  @ValueSource(strings = {"1e1000", "1e−3", "٣", "0x10", "1f", "Infinity", "12,34,567", "1,234e5"})
  void rejectsMalformedNumbers(String cell) {
    assertThat(DecimalSeparator.POINT.matches(cell)).isFalse();
    assertThat(DecimalSeparator.POINT.parse(cell)).isNull();
  }

  private static BigDecimal parseWithBigDecimal(String cell) {
    try {
      return new BigDecimal(cell);
    } catch (NumberFormatException notANumber) {
      return null;
    }
  }
}
