export async function control(name, command = {}) {
  const response = await fetch(`/_mock/${name}`, { method: "POST", body: JSON.stringify(command) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// To the person pressing, a refusal by the mock is one more failed interaction.
export function interact(name, command) {
  return control(name, command).catch((error) => ({ failure: error.message }));
}
