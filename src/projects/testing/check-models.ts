import { requireColumns } from '../../build/candidate.ts';
import { isSlipOf } from '../../definitions/misspelling.ts';
import type { ModelNode } from '../../definitions/nodes.ts';
import { codeOf, CupelError, faultError, messageOf } from '../../platform/errors.ts';
import { count, someOf } from '../../platform/wording.ts';
import { unknownInDatabase } from '../check-names.ts';
import type { Known, Trial } from './known.ts';
import { Survey } from './survey.ts';

const UNDEFINED_COLUMN = '42703';
/** Errors that no type causes: an unknown or ambiguous name, a column outside GROUP BY. */
const ABOUT_NAMES = [UNDEFINED_COLUMN, '42702', '42712', '42P01', '42803'];

/** Has Postgres read each model over empty stand-ins. Says what it checked, or throws what a run would fail on. */
export async function checkModels(trial: Trial): Promise<string> {
  if (trial.graph.faults.length > 0) throw faultError('invalid_definition', trial.graph.faults);
  const survey = await Survey.of(trial);
  const models = [...trial.graph.nodes.values()].filter(
    (node): node is ModelNode => node.layer === 'gold' && !node.historyOf,
  );
  const unknown = await unknownInDatabase(
    trial.session,
    models.filter(({ engine }) => !engine),
  );
  if (unknown.length > 0) throw faultError('invalid_definition', unknown);
  const problems: string[] = [];
  const unchecked: string[] = [];
  for (const node of models) {
    const { refusal, columns, isComplete } = await survey.columnsOf(node.id);
    const problem = refusal && problemIn(refusal, [...(await survey.inputsOf(node)).values()]);
    if (problem) problems.push(problem);
    else if (refusal || node.engine) unchecked.push(node.id);
    else if (isComplete) {
      try {
        requireColumns(
          node,
          columns.map(({ name }) => name),
        );
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
  }
  if (problems.length > 0) throw new CupelError('invalid_definition', problems.join('\n'));
  const checked = `Postgres accepts ${count(models.length - unchecked.length, 'model')}.`;
  return unchecked.length > 0 ? `${checked} Only a run can check ${someOf(unchecked)}.` : checked;
}

/** The refusal's message, unless what is not known of the inputs may be its cause. */
function problemIn({ message, cause }: CupelError, inputs: Known[]): string | undefined {
  const code = codeOf(cause);
  if (inputs.every(({ isComplete }) => isComplete))
    return !code || ABOUT_NAMES.includes(code) || inputs.every(({ hasSureTypes }) => hasSureTypes)
      ? message
      : undefined;
  // Undeclared columns pass through, so a name that is not declared counts only where it is plainly a slip.
  const [, name] = (code === UNDEFINED_COLUMN && /(\w+)"? does not exist/.exec(messageOf(cause))) || [];
  const isSlip = name && inputs.some(({ columns }) => columns.some((column) => isSlipOf(name, column.name)));
  return isSlip ? `${message} If the source does have "${name}", declare that column.` : undefined;
}
