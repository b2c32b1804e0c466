package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import rectiflow.core.random.RandomStream;

class TableCommandsTest extends CommandFixture {
  private static final String QUICK = " --width 32 --threads 1 --no-report --out $/run --steps ";

  /** Emus are heavy and have two legs, and cats are light and have four. */
  @BeforeEach
  void writeTable() throws IOException {
    RandomStream random = RandomStream.of(0, "animals");
    Files.write(
        directory.resolve("t.csv"),
        Stream.concat(
                Stream.of("Animals", "kind;mass;legs;seen;farm"),
                IntStream.range(0, 400)
                    .mapToObj(i ->
                        String.format(
                            Locale.GERMANY,
                            "%s;%.1f;%s;%d;7,1",
                            i % 4 == 0 ? "emu" : "cat",
                            (i % 4 == 0 ? 40 : 5) + random.normal(i),
                            i == 1 ? "NA" : i % 4 == 0 ? "2" : "4",
                            1_700_000_000 + i)))
            .toList());
  }

  @Test
  void samplesPreserveColumnTypesAndCorrelations() throws IOException {
    assertThat(runSuccessfully("train --data $/t.csv" + QUICK + 1500).err())
        .contains("Skipped 1 of 400 rows");
    runSuccessfully("sample $/run --count 400 --out $/x.csv");
    List<String> rows = readLines("x.csv");
    assertThat(rows.removeFirst()).isEqualTo("kind,mass,legs,seen,farm");
    assertThat(rows)
        .allMatch(row -> row.matches("(emu|cat),\\d+(\\.\\d)?,[234],1(700000|699999)\\d{3},7\\.1"));
    assertThat(rows.stream().filter(row -> row.matches("emu,[34]\\d[.,].*")).count())
        .isBetween(70L, 130L);
    assertThat(rows.stream().filter(row -> row.matches("emu,[^,]+,2,.*|cat,[^,]+,4,.*")).count())
        .isGreaterThan(380);
    assertThat(rows.stream().map(row -> row.split(",", -1)[3]).distinct().count())
        .isGreaterThan(150);
    assertRejected("sample $/run --out $/x.npy", "'kind' holds text");
    assertRejected("likelihood $/run --data $/t.csv", "kind, legs, farm");

    runSuccessfully("invert $/run --data $/t.csv --count 3 --tolerance 1e-6 --out $/noise.csv");
    assertThat(readLines("noise.csv"))
        .hasSize(5)
        .startsWith("kind=cat,kind=emu,mass,legs,seen,farm")
        .element(2)
        .isEqualTo("NA,NA,NA,NA,NA,NA");
    runSuccessfully("sample $/run --from $/noise.csv --tolerance 1e-6 --out $/back.csv");
    assertThat(readLines("back.csv")).hasSize(5).element(2).isEqualTo("NA,NA,NA,NA,NA");
    assertThat(readLines("back.csv").getLast()).matches("cat,[\\d.]+,4,1700000003,7\\.1");
    assertRejected("sample $/run --from $/t.csv --out $/y.csv", "this run requires [kind=cat");
    Files.writeString(
        directory.resolve("other.csv"), "kind,mass,legs,seen,farm\ncat,4,4,1700000000,8\n");
    assertRejected("invert $/run --data $/other.csv --out $/n.npy", "always 7.1");
  }

  @Test
  void likelihoodRowsAlignWithInputRows() throws IOException {
    runSuccessfully(
        "train --data $/t.csv --label kind --drop legs --drop farm --decimal comma" + QUICK + 50);
    Files.writeString(
        directory.resolve("gap.csv"), "kind,mass,seen\ncat,,1700000001\nemu,40,1700000002\n");
    Files.writeString(directory.resolve("one.csv"), "kind,mass,seen\nemu,40,1700000002\n");
    runSuccessfully("likelihood $/run --data $/gap.csv --out $/a.csv");
    runSuccessfully("likelihood $/run --data $/one.csv --out $/b.csv");
    assertThat(readLines("a.csv"))
        .containsExactly("log_likelihood", "NA", readLines("b.csv").getLast());
    assertRejected(
        "likelihood $/run --data $/one.csv --out $/./one.csv", "will not be overwritten");
    assertRejected("sample $/run --out $/x.npy", "'seen' holds numbers of many digits");
  }

  @Test
  void pairWithMissingCellIsDroppedFromBothTables() throws IOException {
    Files.writeString(directory.resolve("from.csv"), "v\n1.5\nNA\n3.5\n4.5\n");
    Files.writeString(directory.resolve("to.csv"), "v\n10.5\n20.5\nNA\n40.5\n");
    assertThat(
            runSuccessfully(
                    "train --data $/to.csv --source $/from.csv --coupling paired" + QUICK + 300)
                .err())
        .contains("2 examples", "whose paired row");
    runSuccessfully("train --resume $/run --steps 600");
    runSuccessfully("sample $/run --from $/from.csv --out $/x.csv");
    assertThat(readLines("x.csv")).hasSize(5).element(2).isEqualTo("NA");
    assertThat(Double.parseDouble(readLines("x.csv").getLast())).isBetween(39.0, 42.0);
  }

  @Test
  void naIsValidClassName() throws IOException {
    Files.writeString(directory.resolve("t.csv"), "region,v\nEU,1.5\nNA,2.5\nNA,3.5\n");
    runSuccessfully("train --data $/t.csv --label region --categories region" + QUICK + 2);
    assertThat(runSuccessfully("train --resume $/run --steps 4").err()).contains("3 examples");
    runSuccessfully("sample $/run --class NA --count 1 --out $/x.csv");
    assertThat(readLines("x.csv").getLast()).startsWith("NA,");
  }

  private List<String> readLines(String name) throws IOException {
    return Files.readAllLines(directory.resolve(name));
  }
}
