mod distributions;
mod files;
mod summaries;
mod topologies;
