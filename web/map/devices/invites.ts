import { encode } from "uqr";
import { el, svg } from "../../shared/dom";
import { api, session } from "../session";
import { ask, showDialog } from "../ui/dialog";
import { button, copy, field, select, table } from "../ui/parts";
import { counted, day, moment } from "../words";

export interface Invite {
  id: number;
  label: string | null;
  created: string;
  expires: string;
  open: boolean;
}

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

export function askToInvite(changed: () => void): void {
  const days = select(
    { name: "days" },
    [1, 7, 30, 90].map((count) => [count, counted(count, "day")]),
  );
  days.value = "7";
  ask({
    title: "Invite phones",
    verb: "Make the QR code",
    content: [
      el("p", { class: "hint" }, "Any number of phones can join with one code, until it expires."),
      field(
        "Name for these phones (optional)",
        el("input", { name: "label", placeholder: "Refuse trucks" }),
      ),
      field("Good for", days),
    ],
    async submit({ label, days }) {
      showCode(await api("/v1/invites", { json: { label, days: Number(days) } }));
      changed();
    },
  });
}

export function inviteName({ id, label }: Invite): string {
  return label ?? `Invite ${id}`;
}

export function inviteTable(invites: Invite[], changed: () => void): HTMLElement {
  const rows = invites.map((invite) => {
    const name = inviteName(invite);
    const revoke = () =>
      ask({
        title: `Revoke the invite: ${name}`,
        verb: "Revoke",
        content: [el("p", {}, "No more phones can join with it. Those that have joined stay.")],
        submit: () => api(`/v1/invites/${invite.id}`, { method: "DELETE" }).then(changed),
      });
    const action = Object.assign(button("Revoke", revoke, "quiet"), {
      ariaLabel: `Revoke the invite: ${name}`,
    });
    return [
      el("strong", {}, name),
      day(invite.created),
      moment(invite.expires),
      el("div", { class: "row-actions" }, action),
    ];
  });
  return table("Open invites", ["Invite", "Made", "Expires", "Actions"], rows);
}

function showCode({ code, expires }: Invite & { code: string }): void {
  const base = (session.config.public_url ?? location.origin).replace(/\/$/, "");
  const link = `${base}/drive/#invite=${code}`;
  const { protocol, hostname } = new URL(link, location.href);
  const obstacle = LOOPBACK.test(hostname)
    ? "A phone cannot reach this address. Run “roadwatch serve --https --host 0.0.0.0”, and invite from the address that it prints."
    : protocol !== "https:" &&
      "Phones give their sensors only to HTTPS pages, and this link is not one.";
  const dialog = showDialog(
    "Scan to join",
    el(
      "div",
      { class: "stack" },
      qrCode(link),
      el("a", { class: "invite-link", href: link, target: "_blank" }, link),
      el("p", { class: "hint" }, `Good until ${moment(expires)}. It is shown only this once.`),
      obstacle && el("p", { class: "caution" }, obstacle),
      el(
        "footer",
        {},
        button("Copy link", () => copy(link), "", "link"),
        button("Print", () => print()),
        button("Done", () => dialog.close(), "primary"),
      ),
    ),
  );
}

function qrCode(text: string): SVGElement {
  const { data, size } = encode(text, { ecc: "M", border: 4 });
  const modules = data.flatMap((row, y) =>
    row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")),
  );
  const attributes = { class: "qr", viewBox: `0 0 ${size} ${size}`, role: "img" };
  return svg(
    "svg",
    { ...attributes, "aria-label": "QR code of the invite" },
    svg("path", { d: modules.join("") }),
  );
}
