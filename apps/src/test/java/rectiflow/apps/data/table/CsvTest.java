package rectiflow.apps.data.table;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.data.CsvOptions;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.DecimalSeparator;
import rectiflow.flows.schema.TableSchema;

class CsvTest {
  private static final String CANONICAL =
      "mass,kind,legs\n1234.5,emu,2\n-0.25,café cat,4\n7,emu,2\n";
  private static final CsvOptions DEFAULT_OPTIONS = new CsvOptions("", false, TableSchema.NONE);

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(
      strings = {
        CANONICAL,
        "\uFEFFmass,kind,legs\r\n1.2345e3,emu,2.0\r\n-.25,cafe\u0301 cat,4.0\r\n+7.,emu,2.0",
        "\"mass\", \"kind\" ,legs\n\n \"1,234.5\" ,emu,2\n,,\n−0.25,\"café cat\",4\n  \n7, emu ,2\n\n",
        "mass;kind;legs\n1.234,5;emu;2\n-0,25;café cat;4\n7;emu;2",
        "sep=;\n\"mass\";\"kind\";\"legs\";\n1\u00a0234,5;\"emu\";2;\n-0,25;\"café cat\";4;\n7;\"emu\";2;",
        "\tmass\tkind\tlegs\n0\t1234,5\temu\t2\n1\t\temu\t2\n2\t-0,25\tcafé cat\t4\n3\t7\temu\t2",
        "mass|kind|legs\r1'234.5|emu|2\r-0.25|café cat|4\r7|emu|2",
        "Animals, weighed in 2024\nExported,12\n\n" + CANONICAL,
        "Animals,,\n" + CANONICAL,
        CANONICAL + "NA,yak,4\n3,?,2\n1,emu,-"
      })
  void dialectsOfOneTableGiveSameExamples(String text) throws IOException {
    DatasetBundle data = read(text, DEFAULT_OPTIONS);
    assertThat(data.train().stackFirst(data.train().size()).toArray())
        .containsExactly(1234.5f, 0, 1, 2, -0.25f, 1, 0, 4, 7, 0, 1, 2);
    assertThat(writeCsv(data)).isEqualTo(CANONICAL);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE"})
  void detectsUtf16FromByteOrderMark(Charset charset) throws IOException {
    Path file = Files.writeString(directory.resolve("t.csv"), "\uFEFF" + CANONICAL, charset);
    assertThat(writeCsv(Csv.read("t.csv", file, DEFAULT_OPTIONS))).isEqualTo(CANONICAL);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "1.5,-2/300,0.25|x1,x2/1.5,-2/300,0.25",
        "NA,1/5.1,2/4,3|x1,x2/5.1,2/4,3",
        "5.1,iris/4.9,iris|x1,x2/5.1,iris/4.9,iris",
        "0,1/5,6|0,1/5,6",
        "land,2019,2020/x,1,2|land,2019,2020/x,1,2",
        "mass/1,5/2/3,25|mass/1.5/2/3.25",
        "a,b/1.234,2.345|a,b/1.234,2.345",
        "a;b/1,234;0,5|a;b/1.234,0.5",
        "a;b/1,234;0.5|a;b/1234,0.5",
        "zip,b,none/02134,1,/90210,2,|zip,b,none/02134,1,/90210,2,",
        "t,lat,k/1700000001,51.5000001,123456789012/1700003602,51.5000093,123456789012|t,lat,k/1700000001,51.5000001,123456789012/1700003602,51.5000093,123456789012"
      })
  void valuesSurviveRoundTrip(String text, String expected) throws IOException {
    assertThat(writeCsv(read(text.replace('/', '\n'), DEFAULT_OPTIONS)))
        .isEqualToIgnoringNewLines(expected.replace(';', ',').replace('/', '\n'));
  }

  @Test
  void roundsAndClampsDecodedValuesToColumnRange() throws IOException {
    TableSchema schema =
        read("price,kind,flag,count,same\n0.5,a,0,3,0.1\n9.25,b,1,900,0.1", DEFAULT_OPTIONS)
            .tableSchema();
    IntFunction<List<String>> cells =
        schema.decodeRows(
            Tensor.of(
                Shape.of(2, 6),
                3.14159f,
                0.4f,
                0.6f,
                1.7f,
                950.6f,
                5,
                -1,
                -0.1f,
                -0.2f,
                -0.8f,
                2.4f,
                0),
            _ -> "");
    assertThat(cells.apply(0)).containsExactly("3.14", "b", "1", "951", "0.1");
    assertThat(cells.apply(1)).containsExactly("0", "a", "0", "2", "0.1");
  }

  @Test
  void optionsOverrideTypeInference() throws IOException {
    CsvOptions options =
        new CsvOptions(
            "",
            false,
            TableSchema.NONE,
            List.of("c"),
            List.of("b"),
            List.of(DecimalSeparator.COMMA));
    DatasetBundle data = read("a;b;c\n1.234;4+;\n2.000;1;x\n5;NA;", options);
    assertThat(writeCsv(data)).isEqualTo("a,b\n1234,4+\n2000,1\n5,NA\n");
    assertThat(
            Csv.read("t.csv", directory.resolve("t.csv"), CsvOptions.like(data.tableSchema()))
                .tableSchema())
        .isEqualTo(data.tableSchema());
  }

  @Test
  void excludesIdentifiersAndCountsMissingCells() throws IOException {
    DatasetBundle data =
        read(
            "name,a\n" + generateLines(30, i -> "n" + i + "," + (i % 10 == 0 ? "" : i)) + ",5",
            DEFAULT_OPTIONS);
    assertThat(writeCsv(data)).startsWith("name,a\n\"\",1\n").hasLineCount(29);
    assertThat(data.warnings())
        .hasSize(2)
        .anyMatch(warning -> warning.endsWith("samples: name"))
        .contains("Skipped 3 of 31 rows with missing cells: 3 in a");
  }

  @Test
  void encodesTableWithExpectedSchema() throws IOException {
    CsvOptions matchingOptions =
        CsvOptions.like(read("t,kind\n1700000001,a\n1700000009,b", DEFAULT_OPTIONS).tableSchema());
    assertThat(read("kind,more,t\nb,,1700000004", matchingOptions).train().stackFirst(1).toArray())
        .containsExactly(3, 0, 1);
    assertThatThrownBy(() -> read("t,kind\n1,c", matchingOptions))
        .hasMessageContainingAll("line 2", "'c'", "not among");
  }

  @Test
  void sortsClassesNumericallyAndEscapesFormulas() throws IOException {
    CsvOptions labelled = new CsvOptions("c", false, TableSchema.NONE);
    assertThat(read("c,a\n10,1\n9,1\n-1,1", labelled).classNames())
        .containsExactly("-1", "9", "10");
    String escaped = "'@a,c,b\n1.5,''=x,'+y\n-300,\"'=SUM(1,2)\",z\n";
    assertThat(writeCsv(read("@a,c,b\n1.5,''=x,+y\n-300,\"=SUM(1,2)\",z", labelled)))
        .isEqualTo(escaped);
    assertThat(read(escaped, labelled).classNames()).containsExactly("'=x", "=SUM(1,2)");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "a,b/1,2/3/4,5|line 3",
        "a,b/1,2/3,4,5/6,7|has 3 cells",
        "a,,c/x,y,z/x,y,z|give every column a name",
        "a,/x,1/x,2|give every column a name",
        "a;b/1,234;2|--decimal",
        "a;b/1.234;2|--decimal",
        "a,b/\"1,234\",2|--decimal",
        "a,b/1,1e99|range",
        "a,b/1,2/1,2f/1,3|'2f' in column 'b'",
        "a;b/1.5;1/2,5;1|'2,5'",
        "a,b/1,$2/1,$3|'$2'",
        "a,b/1,Dream/2,dream|one spelling",
        "a,a/1,2|must be unique",
        "a,b|no rows",
        "a,b/1,/,2|every row",
        "0/1.5|give the column a name",
        "/|empty",
        "a,b/1,\"2|quotes"
      })
  void errorsNameTheCause(String text, String cause) {
    assertThatThrownBy(() -> read(text.replace('/', '\n'), DEFAULT_OPTIONS))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining(cause);
  }

  @Test
  void enforcesCategoryAndColumnLimits() throws IOException {
    String atLimit = "k\n" + generateLines(20_000, i -> "c" + i % 10_000);
    assertThat(writeCsv(read(atLimit, DEFAULT_OPTIONS))).isEqualTo(atLimit);
    assertThatThrownBy(() -> read(atLimit + "more\nmore", DEFAULT_OPTIONS))
        .hasMessageContaining("10000 categories");
    assertThatThrownBy(() -> read("1,".repeat(10_000) + 1, DEFAULT_OPTIONS))
        .hasMessageContaining("10,001 columns");
  }

  @Property(seed = "5", tries = 500)
  void corruptTableIsRejectedOrCanBeWrittenBack(
      @ForAll @Size(min = 1, max = 5) List<@IntRange(max = 200) Integer> offsets,
      @ForAll("fragments") String fragment,
      @ForAll boolean isTruncated)
      throws IOException {
    StringBuilder text = new StringBuilder(CANONICAL);
    for (int offset : offsets) {
      int index = offset % (text.length() + 1);
      text.replace(index, index + offset % 3, fragment);
    }
    byte[] bytes = text.toString().getBytes(UTF_8);
    Path file = Files.createTempFile("corrupt", ".csv");
    try {
      DatasetBundle data =
          Csv.read(
              "t.csv",
              Files.write(
                  file,
                  isTruncated ? Arrays.copyOf(bytes, offsets.getFirst() % bytes.length) : bytes),
              DEFAULT_OPTIONS);
      assertThat(data.train().stackFirst(data.train().size()).isFinite()).isTrue();
      assertThat(writeCsv(data)).isNotBlank();
    } catch (InvalidInputException error) {
      assertThat(error.getMessage()).contains(file.toString());
    } finally {
      Files.delete(file);
    }
  }

  @Provide
  Arbitrary<String> fragments() {
    return Arbitraries.of(
        "",
        ",",
        ";",
        "\t",
        "|",
        "\"",
        "\n",
        "\r",
        "\0",
        ".",
        "-",
        "e99",
        "e-999",
        "NA",
        "0",
        "'=",
        "9".repeat(30),
        "\uFEFF");
  }

  private static String generateLines(int count, IntFunction<String> line) {
    return IntStream.range(0, count).mapToObj(line).collect(Collectors.joining("\n", "", "\n"));
  }

  private static String writeCsv(DatasetBundle data) throws IOException {
    Dataset rows = data.train();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Csv.write(
        data.tableSchema(),
        rows.stackFirst(rows.size()),
        row -> data.classNames().get(rows.label(row)),
        TabularDataset.RowIndexMap.all(rows.size()),
        out);
    return out.toString(UTF_8);
  }

  private DatasetBundle read(String text, CsvOptions options) throws IOException {
    return Csv.read("t.csv", Files.writeString(directory.resolve("t.csv"), text), options);
  }
}
