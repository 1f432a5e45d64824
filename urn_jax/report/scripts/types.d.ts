/** A picture as `report/depictions.py` describes it. */
interface Depiction {
  picture: string;
  width: number;
  height: number;
  where: string;
  file: string;
  input: number | null;
  caveat: string;
  folder: string;
  crop: [number, number, number, number] | null;
  outline: string;
  marked: string;
  layers: Record<string, string>;
}

/** One picture, or two. `matrix` maps the first's unit square to the second's. */
interface Subject {
  first: Depiction;
  second?: Depiction;
  matrix?: number[];
  change?: string;
}

/** The viewer's settings. Contrast is multiplied by 2 ** `stops`. */
interface View {
  mode: string;
  stops: number;
  shift: number;
  invert: boolean;
  falseColour: boolean;
  gradient: boolean;
  outline: boolean;
  layer: string;
}

/** What one pane shows. The outline and the layers are those of `marks`. */
interface Frame {
  pixels: ImageData;
  unaltered: ImageData;
  marks: Depiction;
  label: string;
}

/** A view for the query, of the finding's subject with that number. */
interface KeptView {
  subject: number;
  view: View;
}

/** `note` is private, and `remark` is for the authors. */
interface Decision {
  state: "" | "confirmed" | "dismissed";
  note: string;
  remark: string;
  views: KeptView[];
}

/** A report in the app, as `app/jobs.py` describes it. */
interface Job {
  id: string;
  created: string;
  names: string[];
  state: "uploading" | "waiting" | "running" | "done" | "stopped";
  status: string;
  share: number | null;
  errors: string[];
  viewable: boolean;
}
