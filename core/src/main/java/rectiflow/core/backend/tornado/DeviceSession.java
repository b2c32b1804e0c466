package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import rectiflow.core.backend.Precision;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.backend.common.Preconditions;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Tensor;

/** Keeps each variable once on the device, from the first program that uses it. */
final class DeviceSession implements Session, DeviceProgram.Owner {
  private record Location(Device.Segment segment, int offset) {}

  private final DeviceResources resources;
  private final DeviceLimits limits;
  private final Precision precision;
  private final @Nullable LaunchProfile profile;
  private final Map<Node, Location> locations = new HashMap<>();

  /** The values of variables that no program uses yet. */
  private final Map<Node, Tensor> pendingValues = new HashMap<>();

  private final List<Device.Segment> segments = new ArrayList<>();
  private final Map<Device.Executable, Device.Binding> executables = new LinkedHashMap<>();
  private boolean isClosed;

  DeviceSession(
      DeviceResources resources,
      DeviceLimits limits,
      Precision precision,
      @Nullable LaunchProfile profile) {
    this.resources = resources;
    this.limits = limits;
    this.precision = precision;
    this.profile = profile;
  }

  @Override
  public Program compile(Graph graph) {
    DevicePlan plan = DevicePlan.create(graph, precision, limits);
    synchronized (DeviceResources.LOCK) {
      requireOpen();
      allocateState(
          plan.state().stream().filter(buffer -> !locations.containsKey(buffer.node())).toList());
      Device.Binding binding = bind(plan);
      Device.Executable executable = resources.load(binding);
      executables.put(executable, binding);
      return new DeviceProgram(this, plan, executable);
    }
  }

  @Override
  public void write(Node variable, Tensor value) {
    Preconditions.requireVariable(variable, value.shape());
    runExclusively(() -> {
      if (locations.containsKey(variable)) {
        upload(variable, 0, value.toArray());
      } else {
        pendingValues.put(variable, value);
      }
    });
  }

  @Override
  public Tensor read(Node variable) {
    Preconditions.requireVariable(variable, variable.shape());
    synchronized (DeviceResources.LOCK) {
      requireOpen();
      Location location = locations.get(variable);
      return location == null
          ? getInitialValue(variable)
          : Tensor.build(
              variable.shape(), values -> location.segment.read(location.offset, values));
    }
  }

  @Override
  public void close() {
    synchronized (DeviceResources.LOCK) {
      if (!isClosed) {
        isClosed = true;
        resources.release(executables, segments);
      }
    }
  }

  private void allocateState(List<Buffer> buffers) {
    SegmentLayout layout = SegmentLayout.createPersistent(buffers, limits);
    int first = segments.size();
    layout.segmentSizes().forEach(size -> segments.add(resources.leaseState(size)));
    layout
        .addresses()
        .forEach((buffer, address) -> {
          Location location =
              new Location(segments.get(first + address.segment()), address.offset());
          location.segment.write(
              location.offset,
              Objects.requireNonNullElseGet(buffer.constant(), () -> getInitialValue(buffer.node()))
                  .toArray());
          pendingValues.remove(buffer.node());
          locations.put(buffer.node(), location);
        });
  }

  private Tensor getInitialValue(Node variable) {
    return Objects.requireNonNullElseGet(
        pendingValues.get(variable), () -> Tensor.filled(variable.shape(), 0));
  }

  private Device.Binding bind(DevicePlan plan) {
    List<Device.Segment> bound = new ArrayList<>();
    for (int size : plan.arena().segmentSizes()) {
      bound.add(resources.leaseArena(size, bound));
      segments.add(bound.getLast());
    }
    Map<Buffer, Launch.Address> addresses = new HashMap<>(plan.inputs().addresses());
    plan.outputs()
        .addresses()
        .forEach((buffer, address) ->
            addresses.put(buffer, new Launch.Address(Device.Binding.OUTPUTS, address.offset())));
    plan.arena()
        .addresses()
        .forEach((buffer, address) ->
            addresses.put(
                buffer,
                new Launch.Address(
                    Device.Binding.FIRST_SEGMENT + address.segment(), address.offset())));
    for (Buffer buffer : plan.state()) {
      Location location = Objects.requireNonNull(locations.get(buffer.node()));
      if (!bound.contains(location.segment)) {
        bound.add(location.segment);
      }
      addresses.put(
          buffer,
          new Launch.Address(
              Device.Binding.FIRST_SEGMENT + bound.indexOf(location.segment), location.offset));
    }
    return new Device.Binding(
        plan.launches().stream()
            .map(tasks ->
                Launch.create(tasks, buffer -> Objects.requireNonNull(addresses.get(buffer))))
            .toList(),
        (int) (plan.inputs().countBytes() / Float.BYTES),
        (int) (plan.outputs().countBytes() / Float.BYTES),
        bound);
  }

  @Override
  public void runExclusively(Runnable action) {
    synchronized (DeviceResources.LOCK) {
      requireOpen();
      action.run();
    }
  }

  @Override
  public void upload(Node variable, int offset, float[] values) {
    Location location = Objects.requireNonNull(locations.get(variable));
    location.segment.write(location.offset + offset, values);
  }

  @Override
  public void launch(Device.Executable executable) {
    if (profile == null) {
      executable.run();
    } else {
      profile.add(
          Objects.requireNonNull(executables.get(executable)).launches(), executable.runProfiled());
    }
  }

  private void requireOpen() {
    if (isClosed) {
      throw new IllegalStateException("the session is closed");
    }
  }
}
