"""Tables, migrations, transactions and the event log."""
