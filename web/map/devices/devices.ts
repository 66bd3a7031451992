import { el } from "../../shared/dom";
import { api } from "../session";
import { ask } from "../ui/dialog";
import { button, field, meter, table, tag, toast } from "../ui/parts";
import { ago, moment, percent } from "../words";
import { type Invite, inviteName } from "./invites";

export interface Device {
  id: number;
  name: string;
  label: string | null;
  kind: "phone" | "list";
  invite_id: number | null;
  last_seen: string | null;
  revoked: string | null;
  distrusted: boolean;
  reliability: number | null;
}

export function deviceTable(
  devices: Device[],
  invites: Invite[],
  changed: () => void,
): HTMLElement {
  const rows = devices.map((device) => [
    el(
      "div",
      { class: "words" },
      el("strong", {}, device.label ?? device.name),
      device.label && el("span", { class: "hint" }, device.name),
    ),
    state(device),
    device.last_seen ? el("time", { title: moment(device.last_seen) }, ago(device.last_seen)) : "–",
    device.reliability === null
      ? el("span", { class: "hint" }, "Not known yet")
      : el("div", { class: "gauge" }, meter(device.reliability), percent(device.reliability)),
    el("div", { class: "row-actions" }, ...actions(device, invites, changed)),
  ]);
  return table("Devices", ["Device", "State", "Last seen", "Reliability", "Actions"], rows);
}

function state(device: Device): HTMLElement {
  if (device.distrusted) return tag("Distrusted", "bad");
  if (device.revoked) return tag("Revoked", "warn");
  return device.kind === "list" ? tag("Imported list") : tag("Active", "good");
}

function actions(device: Device, invites: Invite[], changed: () => void): HTMLElement[] {
  const name = device.label ?? device.name;
  const url = `/v1/devices/${encodeURIComponent(device.name)}`;

  /** `change` is sent with whatever the dialog's fields hold. */
  function action(verb: string, content: () => HTMLElement, change: object | "delete") {
    async function submit({ invite, ...answers }: Record<string, string>): Promise<void> {
      if (invite) await api(`/v1/invites/${invite}`, { method: "DELETE" });
      if (change === "delete") await api(`${url}/data`, { method: "DELETE" });
      else await api(url, { method: "PATCH", json: { ...change, ...answers } });
      toast(change === "delete" ? "Its data is deleted." : "Saved.");
      changed();
    }
    const open = () =>
      ask({
        title: `${verb}: ${name}`,
        verb,
        content: [content()],
        danger: change === "delete",
        submit,
      });
    return Object.assign(button(verb, open, "quiet"), { ariaLabel: `${verb}: ${name}` });
  }
  const says = (text: string) => () => el("p", {}, text);
  const joinedBy = invites.find(({ id }) => id === device.invite_id);
  const stops = (text: string) => () =>
    el(
      "div",
      { class: "stack" },
      el("p", {}, `It can send nothing more. ${text}`),
      joinedBy &&
        el(
          "label",
          { class: "check" },
          el("input", { type: "checkbox", name: "invite", value: joinedBy.id }),
          `Also revoke “${inviteName(joinedBy)}”, which could let it join anew. Other phones stay.`,
        ),
    );

  return [
    action(
      "Rename",
      () => field("Name", el("input", { name: "label", value: name, required: true })),
      {},
    ),
    device.revoked
      ? action("Restore", says("It can send reports again."), { revoked: false })
      : action("Revoke", stops("What it has sent still counts."), { revoked: true }),
    device.distrusted
      ? action("Trust", says("Its evidence counts again."), { distrusted: false })
      : action("Distrust", stops("The map is redrawn without its evidence. You can undo this."), {
          distrusted: true,
        }),
    action(
      "Delete data",
      says("All its reports, tracks and photos are deleted. This cannot be undone."),
      "delete",
    ),
  ];
}
