package rectiflow.apps.data.array;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.weights.DType;

/**
 * The header of a {@code .npy} file.
 *
 * @param length the size of the header in bytes, which is the offset of the values
 * @param kind NumPy's type code: b, i, u or f for numbers, and S or U for strings
 * @param itemBytes the size of one element
 */
record NpyHeader(
    int length, char kind, int itemBytes, ByteOrder order, boolean isFortran, List<Integer> dims) {
  static final String MAGIC = "\u0093NUMPY";

  /** NumPy's own default limit is 10,000. */
  static final int MAX_HEADER_BYTES = 65_535;

  private static final int MAX_RANK = 64;
  private static final Pattern TYPE =
      Pattern.compile("'descr':\\s*'([<>|])(b1|f[248]|[iu][1248]|[SU][1-9]\\d{0,4})'");
  private static final Pattern OBJECTS = Pattern.compile("'descr':\\s*'\\|O");
  private static final Pattern FORTRAN_ORDER = Pattern.compile("'fortran_order':\\s*(True|False)");
  private static final Pattern SHAPE = Pattern.compile("'shape':\\s*\\(([\\dL,\\s]*)\\)");

  /** Reads the header of a file of {@code fileBytes} bytes. Errors omit the file name. */
  static NpyHeader read(InputStream in, long fileBytes) throws IOException {
    if (!new String(readExactly(in, MAGIC.length()).array(), ISO_8859_1).equals(MAGIC)) {
      throw new InvalidInputException("it is not a .npy file; write one with numpy.save");
    }
    boolean isFirstVersion = readExactly(in, 2).get() == 1;
    int textBytes = isFirstVersion ? readExactly(in, 2).getChar() : readExactly(in, 4).getInt();
    if (textBytes < 0 || textBytes > MAX_HEADER_BYTES) {
      throw new InvalidInputException(
          "its header is corrupt, or exceeds the limit of %,d bytes", MAX_HEADER_BYTES);
    }
    NpyHeader header =
        parse(
            new String(readExactly(in, textBytes).array(), ISO_8859_1),
            MAGIC.length() + (isFirstVersion ? 4 : 6) + textBytes);
    double declaredBytes =
        header.dims.stream().mapToDouble(dim -> dim).reduce(header.itemBytes, (a, b) -> a * b);
    if (declaredBytes == 0) {
      throw new InvalidInputException("it holds no values");
    }
    if (declaredBytes > (double) (fileBytes - header.length)) {
      throw createTruncatedError();
    }
    if (declaredBytes < (double) (fileBytes - header.length)) {
      throw new InvalidInputException(
          "it is longer than its header declares; save one array per file");
    }
    return header;
  }

  private static NpyHeader parse(String text, int length) {
    Matcher type = TYPE.matcher(text);
    Matcher fortran = FORTRAN_ORDER.matcher(text);
    Matcher shape = SHAPE.matcher(text);
    if (!fortran.find() || !shape.find()) {
      throw new InvalidInputException("its header is corrupt");
    }
    if (!type.find()) {
      throw new InvalidInputException(
          OBJECTS.matcher(text).find()
              ? "it is an object array, whose pickled content is never loaded; save it with astype('float32'), or astype(str) for labels"
              : "its dtype is not a supported numeric type; save it with astype('float32')");
    }
    List<Double> dims =
        Pattern.compile("\\d+")
            .matcher(shape.group(1))
            .results()
            .map(dim -> Double.valueOf(dim.group()))
            .toList();
    if (dims.isEmpty()) {
      throw new InvalidInputException("it holds a single number, not an array");
    }
    if (dims.size() > MAX_RANK || dims.stream().anyMatch(dim -> dim > Shape.MAX_SIZE)) {
      throw new InvalidInputException(
          "its shape is corrupt, or has an axis that exceeds the limit of 2^31");
    }
    char kind = type.group(2).charAt(0);
    return new NpyHeader(
        length,
        kind,
        Integer.parseInt(type.group(2).substring(1)) * (kind == 'U' ? Integer.BYTES : 1),
        type.group(1).equals(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN,
        fortran.group(1).equals("True"),
        dims.stream().map(Double::intValue).toList());
  }

  private static ByteBuffer readExactly(InputStream in, int byteCount) throws IOException {
    byte[] bytes = in.readNBytes(byteCount);
    if (bytes.length < byteCount) {
      throw createTruncatedError();
    }
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static InvalidInputException createTruncatedError() {
    return new InvalidInputException("it is truncated; copy or save it again");
  }

  boolean isText() {
    return kind == 'S' || kind == 'U';
  }

  DType getDType() {
    if (isText()) {
      throw new InvalidInputException("it holds text where numbers are required");
    }
    return kind == 'b'
        ? DType.U8
        : DType.valueOf(String.valueOf(Character.toUpperCase(kind)) + Byte.SIZE * itemBytes);
  }

  /** Formats the shape as a tuple. */
  String formatShape() {
    return dims.stream().map(String::valueOf).collect(Collectors.joining(", ", "(", ")"));
  }
}
