package rectiflow.flows.path;

/** The built-in paths of {@link FlowPath}, and {@code CUSTOM} for any other. */
public enum PathType {
  LINEAR,
  COSINE,
  VP,
  VE,
  BRIDGE,
  CUSTOM
}
