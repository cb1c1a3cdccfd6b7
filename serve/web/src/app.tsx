/** Signing in, and the first contact with the server. */
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { ask, type Overview, token, UNAUTHORIZED } from "./api";
import { useAnswer } from "./hooks";
import { Header, Shell } from "./shell";
import { Field, Form } from "./ui/inputs";
import { Failure, Placard } from "./ui/parts";

function SignIn({ complaint, onToken }: { complaint?: string; onToken(): void }): VNode {
  const [text, setText] = useState("");
  const submit = () => {
    token.set(text.trim());
    onToken();
  };
  return (
    <Placard title="Sign in" text="This server shows its data only to those who have a token.">
      <Form onSubmit={submit}>
        <Field label="Token">
          <input
            type="password"
            required
            autofocus
            autocomplete="off"
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </Field>
        {complaint && <Failure error={{ message: complaint }} />}
        <button type="submit" class="primary">
          Sign in
        </button>
      </Form>
    </Placard>
  );
}

export function App(): VNode {
  const [attempt, setAttempt] = useState(1);
  const { value, error, isBusy } = useAnswer(attempt, (signal) =>
    ask<Overview>("/api/overview", { signal, timeoutSeconds: 10 }),
  );
  const overview = isBusy ? undefined : value;
  const retry = () => setAttempt((count) => count + 1);

  // A token can be changed or withdrawn while the page is open.
  useLayoutEffect(() => {
    if (overview) addEventListener(UNAUTHORIZED, retry);
    return () => removeEventListener(UNAUTHORIZED, retry);
  });

  if (overview) return <Shell overview={overview} />;
  const isRefused = error?.status === 401 || error?.status === 403;
  const complaint = error?.status === 403 ? error.message : "That token is not known here.";
  return (
    <>
      <Header />
      <main>
        {isRefused && <SignIn complaint={token.get() ? complaint : undefined} onToken={retry} />}
        {error && !isRefused && (
          <Placard title="No contact" text={error.message}>
            <button type="button" onClick={retry}>
              Try again
            </button>
          </Placard>
        )}
      </main>
    </>
  );
}
