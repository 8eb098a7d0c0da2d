"""The SQL views that people may rely on. docs/study-file.md describes them."""

_REVIEWED = "JOIN reviews r ON r.id = m.review JOIN traces t ON t.id = r.trace WHERE NOT t.removed"
_WHOSE = "r.trace, t.name AS trace_name, r.annotator, r.kind, r.role, r.round, r.status"

VIEWS = {
    "v_traces": """
        SELECT t.id, t.name, t.task_id, t.repeat, t.success, t.system, t.model, t.format, t.steps,
               x.task, x.metadata
        FROM traces t JOIN trace_texts x USING (position) WHERE NOT t.removed""",
    "v_steps": """
        SELECT t.id AS trace, t.name AS trace_name, s.step, s.agent, s.recipients, s.kind, s.parent,
               s.locator, s.content
        FROM steps s JOIN traces t USING (position) WHERE NOT t.removed""",
    "v_runs": """
        SELECT collection, task_id, repeat, success, no_answer, trace, metadata
        FROM runs WHERE NOT removed""",
    "v_reviews": f"""
        SELECT {_WHOSE}, r.skip_reason, r.taxonomies, r.covered, r.whole_trace, r.selection, r.revealed,
               r.source, r.seconds, json_extract(r.root_cause, '$.step') AS root_cause_step,
               json_extract(r.root_cause, '$.agent') AS root_cause_agent
        FROM reviews r JOIN traces t ON t.id = r.trace WHERE NOT t.removed""",
    "v_labels": f"""
        SELECT {_WHOSE}, m.step, m.last_step, m.mode, m.taxonomy, m.severity, m.agent, m.note, m.evidence,
               m.original
        FROM labels m {_REVIEWED}""",
    "v_interventions": f"""
        SELECT {_WHOSE}, m.step, m.mechanism, m.outcome, m.proposed, m.note
        FROM interventions m {_REVIEWED}""",
    "v_history": """
        SELECT h.id, strftime('%Y-%m-%dT%H:%M:%fZ', h.clock / 1e6, 'unixepoch') AS time, h.actor, h.action,
               ifnull(r.trace, json_extract(first.changes, '$.trace')) AS trace,
               ifnull(r.annotator, json_extract(first.changes, '$.annotator')) AS annotator, h.changes
        FROM history h LEFT JOIN reviews r ON r.id = h.subject
          LEFT JOIN history first ON r.id IS NULL AND h.subject != 'settings'
            AND first.id = (SELECT id FROM history WHERE subject = h.subject ORDER BY clock LIMIT 1)""",
}
