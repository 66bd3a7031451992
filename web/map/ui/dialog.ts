import { type Child, el } from "../../shared/dom";
import { causeOf } from "../words";
import { button } from "./parts";

interface Question {
  title: string;
  content: Child[];
  /** The button that does it. */
  verb: string;
  danger?: boolean;
  /** If it throws, the dialog stays open, with the cause and with all that was typed. */
  submit(answers: Record<string, string>): Promise<unknown>;
}

export function ask(question: Question): void {
  const fault = el("p", { class: "fault", role: "alert" });
  const look = question.danger ? "button danger" : "button primary";
  const confirm = el("button", { class: look }, question.verb);

  async function onsubmit(event: Event): Promise<void> {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    try {
      await question.submit(answersOf(form));
      dialog.close();
    } catch (error) {
      fault.textContent = causeOf(error);
      confirm.ariaDisabled = null;
    }
  }

  const cancel = button("Cancel", () => dialog.close());
  const buttons = el("footer", {}, cancel, confirm);
  const form = el("form", { class: "stack", onsubmit }, ...question.content, fault, buttons);
  const dialog = showDialog(question.title, form);
}

export function showDialog(title: string, ...content: Child[]): HTMLDialogElement {
  const attributes = { "aria-label": title, onclose: () => dialog.remove() };
  const dialog = el("dialog", attributes, el("h2", {}, title), ...content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** The fields that are not empty, by name. */
export function answersOf(form: HTMLFormElement): Record<string, string> {
  const answers = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(answers.filter(([, value]) => value));
}
