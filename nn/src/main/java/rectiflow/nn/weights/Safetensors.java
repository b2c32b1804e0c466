package rectiflow.nn.weights;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * The safetensors format: the length of a JSON header as a little-endian long, that header, and
 * then the tensors' bytes.
 */
public final class Safetensors {
  /** The limit of the reference implementation. */
  private static final long MAX_HEADER_BYTES = 100_000_000;

  private static final String METADATA_KEY = "__metadata__";

  /**
   * The format has no checksum, so a flipped bit would go undetected. This metadata key stores one.
   */
  private static final String CHECKSUM_KEY = "crc32c";

  private static final ObjectMapper JSON = new ObjectMapper();

  private Safetensors() {}

  /** Writes weights as float32, except those marked as integers. */
  public static void write(Weights weights, OutputStream out) throws IOException {
    // Wider types first, so that every tensor starts on a multiple of its type's size.
    List<String> names =
        weights.tensors().keySet().stream()
            .sorted(Comparator.comparing(name -> !weights.integers().contains(name)))
            .toList();
    ObjectNode header = JSON.createObjectNode();
    ObjectNode metadata = header.putObject(METADATA_KEY);
    weights.metadata().forEach(metadata::put);
    metadata.put(CHECKSUM_KEY, computeChecksum(weights.tensors()));
    long offset = 0;
    for (String name : names) {
      Shape shape = weights.get(name).shape();
      DType type = weights.integers().contains(name) ? DType.I64 : DType.F32;
      ObjectNode entry = header.putObject(name).put("dtype", type.name());
      Arrays.stream(shape.dims()).forEach(entry.putArray("shape")::add);
      entry.putArray("data_offsets").add(offset).add(offset + type.bytes(shape));
      offset += type.bytes(shape);
    }
    byte[] text = JSON.writeValueAsBytes(header);
    int padding = Math.floorMod(-text.length, Long.BYTES);
    writeLong((long) text.length + padding, out);
    out.write(text);
    out.write(" ".repeat(padding).getBytes(UTF_8));
    for (String name : names) {
      if (weights.integers().contains(name)) {
        for (float value : weights.get(name).toArray()) {
          writeLong((long) value, out);
        }
      } else {
        DType.writeFloats(weights.get(name), out);
      }
    }
  }

  /**
   * It covers the values, not the bytes, so it stays valid if another program reorders the tensors.
   */
  private static String computeChecksum(Map<String, Tensor> tensors) throws IOException {
    CheckedOutputStream out =
        new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32C());
    for (Tensor tensor : new TreeMap<>(tensors).values()) {
      DType.writeFloats(tensor, out);
    }
    return HexFormat.of().toHexDigits((int) out.getChecksum().getValue());
  }

  private static void writeLong(long value, OutputStream out) throws IOException {
    out.write(
        ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).putLong(value).array());
  }

  /** Reads a file whose tensors have any {@link DType}. */
  public static Weights read(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new InvalidInputException("%s is a directory; expected a .safetensors file", file);
    }
    try (FileChannel channel = FileChannel.open(file);
        Arena arena = Arena.ofConfined()) {
      return parse(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena));
    } catch (JacksonException malformed) {
      throw new InvalidInputException("cannot read the weights in %s: the header is corrupt", file);
    } catch (InvalidInputException cause) {
      throw new InvalidInputException(
          "cannot read the weights in %s: %s", file, String.valueOf(cause.getMessage()));
    }
  }

  private static Weights parse(MemorySegment file) throws IOException {
    long headerBytes =
        sliceBytes(file, 0, Long.BYTES).asByteBuffer().order(ByteOrder.LITTLE_ENDIAN).getLong();
    if (headerBytes < 2 || headerBytes > MAX_HEADER_BYTES) {
      throw new InvalidInputException("the file is corrupt, or not a safetensors file");
    }
    JsonNode header =
        JSON.readTree(
            UTF_8.decode(sliceBytes(file, Long.BYTES, headerBytes).asByteBuffer()).toString());
    MemorySegment data = file.asSlice(Long.BYTES + headerBytes);
    Map<String, Tensor> tensors = new HashMap<>();
    Set<String> integers = new HashSet<>();
    long byteOffset = 0;
    List<Map.Entry<String, JsonNode>> entries =
        header
            .propertyStream()
            .filter(entry -> !entry.getKey().equals(METADATA_KEY))
            .sorted(
                Comparator.comparingLong(
                    entry -> entry.getValue().at("/data_offsets/0").asLong(-1)))
            .toList();
    for (Map.Entry<String, JsonNode> entry : entries) {
      JsonNode fields = entry.getValue();
      DType type = parseType(entry.getKey(), fields.path("dtype").asString(""));
      Shape shape = parseShape(entry.getKey(), fields.path("shape"));
      // The format allows neither gaps nor overlaps, which also bounds the memory by the file's
      // size.
      if (fields.at("/data_offsets/0").asLong(-1) != byteOffset
          || fields.at("/data_offsets/1").asLong(-1) != byteOffset + type.bytes(shape)) {
        throw createCorruptHeaderError(entry.getKey());
      }
      tensors.put(
          entry.getKey(), type.read(sliceBytes(data, byteOffset, type.bytes(shape)), shape));
      byteOffset += type.bytes(shape);
      if (type == DType.I64) {
        integers.add(entry.getKey());
      }
    }
    if (byteOffset != data.byteSize()) {
      throw new InvalidInputException(
          "the file is corrupt: the header does not account for all of its bytes");
    }
    Map<String, String> metadata = new HashMap<>();
    header.path(METADATA_KEY).forEachEntry((key, value) -> metadata.put(key, value.asString("")));
    String expected = metadata.remove(CHECKSUM_KEY);
    if (expected != null && !expected.equals(computeChecksum(tensors))) {
      throw new InvalidInputException(
          "the file is corrupt: its tensors do not match their checksum; copy it again, or if you edited them, remove '%s' from its metadata",
          CHECKSUM_KEY);
    }
    return new Weights(tensors, integers, metadata);
  }

  private static Shape parseShape(String tensorName, JsonNode dims) {
    if (!dims.isArray()
        || !dims.valueStream().allMatch(dim -> dim.isInt() && dim.asInt() > 0)
        || dims.valueStream().mapToDouble(JsonNode::asInt).reduce(1, (a, b) -> a * b)
            > Shape.MAX_SIZE) {
      throw createCorruptHeaderError(tensorName);
    }
    return Shape.of(dims.valueStream().mapToInt(JsonNode::asInt).toArray());
  }

  private static InvalidInputException createCorruptHeaderError(String tensorName) {
    return new InvalidInputException("the header is corrupt at tensor '%s'", tensorName);
  }

  private static DType parseType(String tensorName, String name) {
    return Arrays.stream(DType.values())
        .filter(type -> type.name().equals(name))
        .findFirst()
        .orElseThrow(() ->
            new InvalidInputException(
                "the file is corrupt, or tensor '%s' has the unsupported dtype '%s'; expected one of %s",
                tensorName, name, List.of(DType.values())));
  }

  private static MemorySegment sliceBytes(MemorySegment from, long start, long length) {
    if (length > from.byteSize() - start) {
      throw new InvalidInputException("the file is truncated; copy or download it again");
    }
    return from.asSlice(start, length);
  }
}
