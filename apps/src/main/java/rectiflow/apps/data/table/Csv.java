package rectiflow.apps.data.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;
import rectiflow.apps.data.CsvOptions;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.schema.TableSchema;

/** Reads CSV and TSV files in common dialects, and writes UTF-8 CSV with decimal points. */
public final class Csv {
  private Csv() {}

  /** Whether {@code path} has the extension {@code .csv} or {@code .tsv}. */
  public static boolean isTable(String path) {
    return path.matches("(?is).*\\.[ct]sv");
  }

  /** Reads {@code file} as the dataset {@code name}. */
  public static DatasetBundle read(String name, Path file, CsvOptions options) throws IOException {
    return new TableReader(CsvSource.of(file), options).read(name);
  }

  /**
   * Writes {@code examples} as rows of {@code schema}. An input row that {@code rowMap} skips is
   * written as NA, so that the rows of input and output correspond.
   */
  public static void write(
      TableSchema schema,
      Tensor examples,
      IntFunction<String> classNameOfRow,
      TabularDataset.RowIndexMap rowMap,
      OutputStream out)
      throws IOException {
    CSVPrinter printer =
        CSVFormat.DEFAULT
            .builder()
            .setRecordSeparator('\n')
            .get()
            .print(new BufferedWriter(new OutputStreamWriter(out, UTF_8)));
    printer.printRecord(schema.getNames().stream().map(FormulaEscaper::escape).toList());
    IntFunction<List<String>> cells = schema.decodeRows(examples, classNameOfRow);
    List<String> missingRow = Collections.nCopies(schema.getNames().size(), "NA");
    for (int row = 0; row < rowMap.total(); row++) {
      int exampleIndex = rowMap.findExampleIndex(row);
      printer.printRecord(
          exampleIndex < 0
              ? missingRow
              : cells.apply(exampleIndex).stream().map(FormulaEscaper::escape).toList());
    }
    printer.flush();
  }
}
